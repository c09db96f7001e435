"""Running tiles on threads. The kernels and ONNX Runtime release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from pcseg.core import machine

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_BYTES = int(0.6 * 2**30)  # for a tile and the network's values


@cache  # later, the threads' own memory would count against them
def usable_cores() -> int:
    """The default number of threads. One share of the memory is left for the rest of the run."""
    return max(1, min(machine.cores(), machine.free_memory() // _THREAD_BYTES - 1))


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Results in order. One thread means the caller's own."""
    threads = threads or usable_cores()
    return map(work, items) if threads == 1 else in_background(work, items, threads)


def run_all(work: Callable[[Item], object], items: Iterable[Item], threads: int | None) -> None:
    deque(map_ahead(work, items, threads), maxlen=0)


def in_background(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 1
) -> Iterator[Result]:
    """Unlike `Executor.map`, it runs only a little ahead of the reader."""
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
