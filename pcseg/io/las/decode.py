"""Expand points: with lazrs on all cores, or with LASzip where lazrs cannot."""

import io
import sys
from bisect import bisect_left
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, BinaryIO

import lazrs
import numpy as np

from pcseg.core.parallel import in_background
from pcseg.io.faults import Fault, wrong_count
from pcseg.io.las.chunks import Chunk, batches, read_chunk
from pcseg.io.las.compression import Compression, decoding
from pcseg.io.las.header import Header
from pcseg.io.las.layout import Layout
from pcseg.io.streams import BLOCK_BYTES, Spans, blocks

_CLOSING_BYTES = 8  # more than any encoder adds after a chunk's last point
_MOST_POINTS_COUNTED = 100_000


def decode(file: BinaryIO, layout: Layout) -> Spans:
    header, chunks = layout.header, layout.chunks
    if not header.count:
        return
    compression = Compression.of(header)
    if not chunks or any(version > 3 for *_, version in compression.items):
        yield from _with_laszip(file, layout)
    elif compression.layered:
        yield from _with_lazrs(file, header, chunks)
    else:
        # On a thread, because lazrs would take a Ctrl-C in the middle of a read for damage.
        [last] = in_background(partial(_expand_last, file, header), chunks[-1:])
        yield from _with_lazrs(file, header, chunks[:-1])
        yield slice(header.count - len(last), header.count), last


def _with_lazrs(file: BinaryIO, header: Header, chunks: list[Chunk]) -> Spans:
    remaining = iter(chunks)
    for span, counts in batches([chunk.points for chunk in chunks], header.point_size):
        yield span, _expand(file, header, [next(remaining) for _ in counts])


def _with_laszip(file: BinaryIO, layout: Layout) -> Spans:
    header, script = layout.header, Path(__file__).with_name("unzip.py")
    numbers = header.count, header.point_size, _least_end(layout)
    command = [sys.executable, "-P", script, file.name, *map(str, numbers)]
    with Popen(command, stdout=PIPE, stderr=DEVNULL) as child:
        assert child.stdout
        for span in blocks(header.count, header.point_size, 16 * BLOCK_BYTES):
            rows = np.empty((span.stop - span.start, header.point_size), np.uint8)
            if (size := child.stdout.readinto(rows)) != rows.size:  # type: ignore[attr-defined]
                raise wrong_count(header.count, f"about {span.start + size // header.point_size}")
            yield span, rows
        if child.wait():
            raise wrong_count(header.count, "more")


def _least_end(layout: Layout) -> int:
    """Where the table is lost, only points left over can show that the header counts too few."""
    compression = Compression.of(layout.header)
    if layout.chunks or not compression.chunked:
        return 0
    table_bytes = 16 + 8 * (layout.header.count // compression.chunk_size + 1)  # what may be left
    return max(layout.points_end - table_bytes - _CLOSING_BYTES, 1)


def _expand(file: BinaryIO, header: Header, chunks: list[Chunk]) -> np.ndarray:
    compression = Compression.of(header)
    data = b"".join(read_chunk(file, header, c, layered=compression.layered) for c in chunks)
    table = [(chunk.points, chunk.size) for chunk in chunks]
    rows = np.empty((sum(chunk.points for chunk in chunks), header.point_size), np.uint8)
    with decoding():
        lazrs.decompress_points_with_chunk_table(data, bytes(compression), rows.ravel(), table)
    return rows


class _Watched(io.BytesIO):
    """A chunk that hands out its closing bytes only once all the others are used up."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._closing = len(data) - _CLOSING_BYTES

    @property
    def is_used_up(self) -> bool:
        return self.tell() > self._closing

    def readinto(self, buffer: Any) -> int:
        left = self._closing - self.tell()
        return super().readinto(memoryview(buffer)[: left if left > 0 else None])


def _expand_last(file: BinaryIO, header: Header, chunk: Chunk) -> np.ndarray:
    """Only decoding can tell whether the last chunk of formats 0 to 5 has the count it should."""
    record = bytes(Compression.of(header).without_chunks())
    rows = np.empty((chunk.points, header.point_size), np.uint8)
    with suppress(Fault), decoding():
        data = _Watched(read_chunk(file, header, chunk, layered=False))
        lazrs.LasZipDecompressor(data, record).decompress_many(rows.ravel())
        if data.is_used_up:
            return rows
    raise _miscounted(file, header, chunk)


def _expands(file: BinaryIO, header: Header, chunk: Chunk) -> bool:
    try:
        _expand(file, header, [chunk])
    except Fault:
        return False
    return True


def _miscounted(file: BinaryIO, header: Header, last: Chunk) -> Fault:
    def too_many(points: int) -> bool:
        return not _expands(file, header, last._replace(points=points))

    held = bisect_left(range(1, _MOST_POINTS_COUNTED), True, key=too_many)
    return wrong_count(header.count, f"about {header.count - last.points + held}")
