"""Compress points, many chunks at a time.

The codecs write to memory, because they turn a full disk or Ctrl-C into errors of their own.
"""

import io
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import BinaryIO

import lazrs
import numpy as np

from pcseg.io.las.chunks import POINTER, Chunk, table_bytes
from pcseg.io.las.compression import VARIABLE, Compression
from pcseg.io.las.header import Header, read_header

_WAVEFORM_FORMATS = (4, 5, 9, 10)  # left to LASzip, because lazrs can corrupt their fields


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
        chunks += map(Chunk, accumulate(sizes, initial=out.tell()), sizes, counts, strict=False)
        out.write(data)
    table_start = out.tell()
    out.seek(pointer_at)
    out.write(POINTER.pack(table_start))
    out.seek(table_start)
    out.write(table_bytes([(chunk.points, chunk.size) for chunk in chunks], compression))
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
