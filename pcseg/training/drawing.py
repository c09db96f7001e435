"""Drawing batches ahead of the steps that learn from them."""

import itertools
import pickle
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.utils.data import DataLoader

from pcseg.core.parallel import in_background
from pcseg.training.batches import Batch, Dataset
from pcseg.training.processes import Processes

_SHARED_BYTES_PER_CELL = 2_000  # for the few batches that a worker has on their way
_ALIGNMENT = 64

# One tensor crosses between processes in the time that each of a batch's many arrays would take.
_Parcel = tuple[bytes, list[int], torch.Tensor]


def draw_batches(dataset: Dataset, step: int, cells: int, processes: Processes) -> Iterator[Batch]:
    """This process's batches, from `step` on. A GPU leaves all the cores free to draw them."""
    numbers = itertools.count(step * processes.size + processes.rank, processes.size)
    if processes.on_gpu and (workers := _workers(cells, processes)) > 1:
        return from_workers(dataset, numbers, workers, processes)
    draw = partial(dataset.batch, drawers=processes.size)
    return in_background(draw, numbers, processes.threads if processes.on_gpu else 1)


def from_workers(
    dataset: Dataset, numbers: Iterator[int], workers: int, processes: Processes
) -> Iterator[Batch]:
    """Threads would queue for the GIL. Forked workers share the cached scans, and take turns."""
    draw = partial(dataset.batch, drawers=workers * processes.size)
    dataset.batch(0)  # compiles the kernels once for all

    def parcel(number: Any) -> _Parcel:
        return _pack(draw(number))

    loader = DataLoader(
        range(sys.maxsize),  # type: ignore[arg-type, var-annotated]
        batch_size=None,
        sampler=numbers,
        collate_fn=parcel,
        num_workers=workers,
        multiprocessing_context="fork",
        worker_init_fn=lambda _: threadpool_limits(1),
        pin_memory=processes.on_gpu,
    )
    return itertools.starmap(_unpack, loader)


def _workers(cells: int, processes: Processes) -> int:
    """Only Linux forks safely, and a container may have little shared memory."""
    if sys.platform != "linux":
        return 0
    room = shutil.disk_usage("/dev/shm").free // processes.size
    return min(processes.threads - 1, room // (cells * _SHARED_BYTES_PER_CELL))


def _pack(batch: Batch) -> _Parcel:
    buffers: list[pickle.PickleBuffer] = []
    outline = pickle.dumps(batch, protocol=5, buffer_callback=buffers.append)
    parts = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]
    padded = [piece for p in parts for piece in (p, np.zeros(-len(p) % _ALIGNMENT, np.uint8))]
    ends = np.cumsum([len(piece) for piece in padded]).tolist()
    return outline, ends, torch.from_numpy(np.concatenate(padded))


def _unpack(outline: bytes, ends: list[int], data: torch.Tensor) -> Batch:
    return pickle.loads(outline, buffers=np.split(data.numpy(), ends)[::2])
