"""Files as rows of bytes, a block at a time."""

import os
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from pcseg.io.faults import damaged, wrong_count

BLOCK_BYTES = 1 << 20  # stays in the processor's cache while several columns are picked from it

Spans = Iterator[tuple[slice, np.ndarray]]  # which rows, and their bytes as (n, row size)


def size_of(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)


def read_at(file: BinaryIO, start: int, size: int) -> bytes:
    if start < 0 or start + size > size_of(file):
        raise damaged(f"it ends before byte {start + size}")
    file.seek(start)
    return file.read(size)


def copy_range(file: BinaryIO, start: int, end: int, out: BinaryIO) -> None:
    for block in blocks(end - start, 1):
        out.write(read_at(file, start + block.start, block.stop - block.start))


def blocks(count: int, row_size: int, size: int | None = None) -> Iterator[slice]:
    step = max(1, (size or BLOCK_BYTES) // row_size)
    return (slice(first, min(first + step, count)) for first in range(0, count, step))


def check_rows(count: int, row_size: int, room: int, *, alone: bool = True) -> None:
    """Compare a claimed count with the bytes. `alone`: nothing else is declared to lie in them."""
    held, spare_bytes = divmod(room, row_size)
    # Bytes after the last point are padding, unless they make up whole points.
    if held < count or (alone and held > count and not spare_bytes):
        raise wrong_count(count, held)


def read_rows(file: BinaryIO, start: int, row_size: int, spans: Iterable[slice]) -> Spans:
    for span in spans:
        rows = np.empty((span.stop - span.start, row_size), np.uint8)
        file.seek(start + span.start * row_size)
        if file.readinto(rows) != rows.size:  # type: ignore[attr-defined]
            raise damaged("it became shorter while it was open")
        yield span, rows


def column(rows: np.ndarray, offset: int, dtype: np.dtype | str) -> np.ndarray:
    """A writable view of the value that each row holds at a byte offset."""
    return rows[:, offset : offset + np.dtype(dtype).itemsize].view(dtype)[:, 0]


def widened(rows: np.ndarray, row_size: int) -> np.ndarray:
    """The rows with room for more columns, which the caller fills."""
    if row_size == rows.shape[1]:
        return rows
    wide = np.empty((len(rows), row_size), np.uint8)
    wide[:, : rows.shape[1]] = rows
    return wide
