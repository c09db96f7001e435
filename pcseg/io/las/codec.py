"""Compress and expand points, many chunks at a time.

lazrs works on all cores. LASzip is slower, and takes what lazrs cannot read or would corrupt.
Both work on bytes in memory, because they turn a full disk or Ctrl-C into errors of their own.
"""

import io
import os
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import BinaryIO

import lazrs
import numpy as np

from pcseg.io.las.chunks import POINTER, VARIABLE, Chunk, Compression, decoding
from pcseg.io.las.header import Header, read_header
from pcseg.io.streams import blocks, read_at

_WAVEFORM_FORMATS = (4, 5, 9, 10)
_BATCH_BYTES = (4 << 20) * min(max(os.cpu_count() or 1, 8), 64)

Batch = tuple[slice, list[int]]  # which points, and how many of them go in each chunk


def decode(
    file: BinaryIO, header: Header, chunks: list[Chunk]
) -> Iterator[tuple[slice, np.ndarray]]:
    compression = Compression.of(header)
    usual = compression.items == Compression.usual(header).items
    if not header.count:
        return
    if not (usual and compression.chunked) or header.point_format in _WAVEFORM_FORMATS:
        yield from _decode_with_laszip(file, header)
        return
    remaining = iter(chunks)
    for span, counts in batches([chunk.points for chunk in chunks], header.point_size):
        batch = [next(remaining) for _ in counts]
        data = b"".join(read_at(file, chunk.start, chunk.size) for chunk in batch)
        table = [(chunk.points, chunk.size) for chunk in batch]
        rows = np.empty((sum(counts), header.point_size), np.uint8)
        with decoding():
            lazrs.decompress_points_with_chunk_table(data, bytes(compression), rows.ravel(), table)
        yield span, rows


def batches(counts: list[int], point_size: int) -> Iterator[Batch]:
    first, size, batch = 0, 0, []
    for place, count in enumerate(counts, 1):
        batch.append(count)
        size += count
        if size * point_size >= _BATCH_BYTES or place == len(counts):
            yield slice(first, first + size), batch
            first, size, batch = first + size, 0, []


def plan(
    header: Header, old: Compression | None, chunks: list[Chunk]
) -> tuple[Compression, list[int]]:
    """How to compress an output, and each chunk's count. The old chunks stay where they can."""
    waveforms = header.point_format in _WAVEFORM_FORMATS
    if waveforms:
        new = Compression.of(read_header(_zip_with_laszip(header, np.empty(0, np.uint8))))
    else:
        new = Compression.usual(header)
    if old and old.chunked:
        new = old._replace(items=new.items, chunk_size=(new if waveforms else old).chunk_size)
        if not waveforms:
            return new, [chunk.points for chunk in chunks]
    firsts = range(0, header.count, new.chunk_size)
    return new, [min(new.chunk_size, header.count - first) for first in firsts]


def encode(
    out: BinaryIO, header: Header, batched: Iterable[tuple[np.ndarray, list[int]]]
) -> list[Chunk]:
    """Write the chunks and their table at the present position."""
    compression, pointer_at = Compression.of(header), out.tell()
    out.write(POINTER.pack(-1))
    chunks: list[Chunk] = []
    for rows, counts in batched:
        data, sizes = _compress(header, compression, rows, counts)
        chunks += map(Chunk, accumulate(sizes, initial=out.tell()), sizes, counts)
        out.write(data)
    table, table_start = io.BytesIO(), out.tell()
    entries = [(chunk.points, chunk.size) for chunk in chunks]
    lazrs.write_chunk_table(table, entries, compression.for_table())
    out.seek(pointer_at)
    out.write(POINTER.pack(table_start))
    out.seek(table_start)
    out.write(table.getvalue())
    return chunks


def _compress(
    header: Header, compression: Compression, rows: np.ndarray, counts: list[int]
) -> tuple[memoryview, list[int]]:
    if header.point_format in _WAVEFORM_FORMATS:
        stream = _zip_with_laszip(header, rows)
        start = read_header(stream).point_start
    else:
        stream, start, compression = io.BytesIO(), 0, compression._replace(chunk_size=VARIABLE)
        compressor = lazrs.ParLasZipCompressor(stream, lazrs.LazVlr(bytes(compression)))
        edges = pairwise(accumulate(counts, initial=0))
        compressor.compress_chunks([rows[first:end].ravel() for first, end in edges])
        compressor.done()
    stream.seek(start)
    sizes = [size for _, size in lazrs.read_chunk_table(stream, compression.for_table())]
    return stream.getbuffer()[start + POINTER.size :][: sum(sizes)], sizes


def _decode_with_laszip(file: BinaryIO, header: Header) -> Iterator[tuple[slice, np.ndarray]]:
    import laszip

    with open(file.name, "rb", buffering=0) as own, decoding():  # noqa: PTH123
        unzipper = laszip.LasUnZipper(own)
        for span in blocks(header.count, header.point_size):
            rows = np.empty((span.stop - span.start, header.point_size), np.uint8)
            unzipper.decompress_into(rows.ravel())
            yield span, rows


def _zip_with_laszip(header: Header, rows: np.ndarray) -> io.BytesIO:
    """A whole LAZ file of these points."""
    import laszip

    bare = Header(header.block, [], b"", header.point_format, header.point_size)
    stream = io.BytesIO()
    zipper = laszip.LasZipper(stream, bytes(bare))
    if rows.size:
        zipper.compress(rows.ravel())
    zipper.done()
    return stream
