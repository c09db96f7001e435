"""Running tiles on threads. The kernels and ONNX Runtime release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from pcseg.core import machine

_THREAD_BYTES = int(0.6 * 2**30)  # for a tile and the network's values


@cache  # later, the threads' own memory would count against them
def usable_cores() -> int:
    """The default number of threads. One share of the memory is left for the rest of the run."""
    return max(1, min(machine.cores(), machine.free_memory() // _THREAD_BYTES - 1))


def map_ahead[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Results in order. One thread means the caller's own."""
    threads = threads or usable_cores()
    return map(work, items) if threads == 1 else in_background(work, items, threads)


def run_all[Item](
    work: Callable[[Item], object], items: Iterable[Item], threads: int | None
) -> None:
    deque(map_ahead(work, items, threads), maxlen=0)


def in_background[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 1
) -> Iterator[Result]:
    """It runs only a little ahead of the reader."""
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(work, items, buffersize=2 * threads)
