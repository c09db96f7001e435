"""Arrays that may not all fit in memory."""

import math
import mmap
import os
import tempfile
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate
from pathlib import Path
from threading import Lock
from typing import BinaryIO, Self

import numpy as np
from numpy.typing import DTypeLike

from pcseg.core.safe import check_space, writing

RAM_BYTES = 256 << 20
_FILL_BYTES = 4 << 20

# Call it for a writable view. A view of the disk takes memory only until it is dropped.
Spilled = Callable[[], np.ndarray]


class Spill:
    """The first arrays stay in memory. The rest go to a file with no name, which the system
    removes however the process ends. Threads may share it."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or Path(tempfile.gettempdir())
        self._file: BinaryIO | None = None
        self._room, self._expected, self._lock = RAM_BYTES, -RAM_BYTES, Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._file:
            with writing(self._folder):
                self._file.close()

    def expect(self, size: int) -> None:
        """Raise now if this many more bytes will not fit."""
        self._expected += size
        check_space(self._folder, self._expected, "Give --temp-dir a folder with more room.")

    def put(self, array: np.ndarray) -> Spilled:
        if self._take_room(array.nbytes):
            return lambda: array
        return self._write([np.ascontiguousarray(array)], array.shape, array.dtype)

    def full(self, shape: tuple[int, ...], value: float, dtype: DTypeLike) -> Spilled:
        count, dtype = math.prod(shape), np.dtype(dtype)
        if self._take_room(count * dtype.itemsize):
            array = np.full(shape, value, dtype)
            return lambda: array
        # Written out, because a full disk under a view would end the process with a signal.
        filler = np.full(_FILL_BYTES // dtype.itemsize, value, dtype)
        pieces = (filler[: count - first] for first in range(0, count, len(filler)))
        return self._write(pieces, shape, dtype)

    def _take_room(self, size: int) -> bool:
        with self._lock:
            fits = size <= self._room
            self._room -= size * fits
        return fits

    def _write(
        self, pieces: Iterable[np.ndarray], shape: tuple[int, ...], dtype: np.dtype
    ) -> Spilled:
        with self._lock, writing(self._folder):
            file = self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
            start = file.seek(-file.seek(0, os.SEEK_END) % mmap.ALLOCATIONGRANULARITY, os.SEEK_END)
            size = sum(file.write(piece.data) for piece in pieces)
            file.flush()
            self._expected -= size  # the free space now shows it

        def view() -> np.ndarray:
            with self._lock:  # on Windows, mapping a file rewinds it
                return np.ndarray(shape, dtype, mmap.mmap(file.fileno(), size, offset=start))

        return view


class Joined:
    """Spilled arrays end to end, which can be read by the slice."""

    def __init__(self, parts: Iterable[Spilled]) -> None:
        self._parts = list(parts)
        self._starts = list(accumulate((len(part()) for part in self._parts), initial=0))
        self.dtype = self._parts[0]().dtype

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, span: slice) -> np.ndarray:
        """A copy."""
        start, stop, _ = span.indices(len(self))
        first, last = (bisect_right(self._starts[:-1], row) - 1 for row in (start, stop))
        return np.concatenate([
            self._parts[n]()[max(start - self._starts[n], 0) : stop - self._starts[n]]
            for n in range(first, last + 1)
        ])  # fmt: skip
