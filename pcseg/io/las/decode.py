"""Expand points: with lazrs on all cores, or with LASzip where lazrs cannot."""

from collections.abc import Iterator
from typing import BinaryIO

import lazrs
import numpy as np

from pcseg.io.las.chunks import Chunk, batches
from pcseg.io.las.compression import WAVEFORM_FORMATS, Compression, decoding
from pcseg.io.las.header import Header
from pcseg.io.streams import blocks, read_at


def decode(
    file: BinaryIO, header: Header, chunks: list[Chunk]
) -> Iterator[tuple[slice, np.ndarray]]:
    compression = Compression.of(header)
    usual = compression.items == Compression.usual(header).items
    if not header.count:
        return
    if not (usual and compression.chunked) or header.point_format in WAVEFORM_FORMATS:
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


def _decode_with_laszip(file: BinaryIO, header: Header) -> Iterator[tuple[slice, np.ndarray]]:
    import laszip

    with open(file.name, "rb", buffering=0) as own, decoding():  # noqa: PTH123
        unzipper = laszip.LasUnZipper(own)
        for span in blocks(header.count, header.point_size):
            rows = np.empty((span.stop - span.start, header.point_size), np.uint8)
            unzipper.decompress_into(rows.ravel())
            yield span, rows
