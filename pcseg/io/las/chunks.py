"""The table of chunks: the runs of points that LAZ compresses apart."""

import io
import struct
from collections.abc import Iterator
from itertools import accumulate
from typing import BinaryIO, NamedTuple

import lazrs

from pcseg.core.machine import cores
from pcseg.io.faults import Fault, damaged, wrong_count
from pcseg.io.las.compression import VARIABLE, Compression, decoding
from pcseg.io.las.header import Header
from pcseg.io.streams import read_at, size_of

POINTER = struct.Struct("<q")  # precedes the chunks and locates their table
MAX_CHUNK_BYTES = 1 << 30
_MAX_POINTS_PER_BYTE = 4096  # endless copies of one point stay well below this
_LAYERS = {6: 9, 7: 10, 8: 11, 9: 10, 10: 12}  # by point format; each extra byte adds one
_ERASED = b"\xff" * 32
_BATCH_BYTES = (4 << 20) * min(max(cores(), 8), 64)  # a few chunks for each core

Table = list[tuple[int, int]]  # points and bytes


class Chunk(NamedTuple):
    start: int
    size: int
    points: int


def read_chunks(file: BinaryIO, header: Header, end: int) -> tuple[list[Chunk], int]:
    """The chunks that hold points (none if they cannot be found), and where they all end."""
    compression, chunks = Compression.of(header), []
    has_data = end - header.point_start > POINTER.size + header.point_size
    if compression.chunked and (header.count or has_data):
        if found := _read_table(file, header, compression, end):
            table, end = found
            chunks = _locate(file, header, compression, table, end)
        elif compression.layered:
            chunks = _locate(file, header, compression, _walk(file, header, end), end)
        elif compression.chunk_size == VARIABLE or not header.count:
            # Otherwise LASzip finds each chunk at the end of the one before.
            raise damaged("its table of chunks is missing, and nothing else counts their points")
    if header.count > (room := (end - header.point_start) * _MAX_POINTS_PER_BYTE):
        raise wrong_count(header.count, f"at most {room}")
    if any(chunk.points * header.point_size > MAX_CHUNK_BYTES for chunk in chunks):
        raise Fault("a compressed chunk expands to over 1 GiB. Compress it again with LASzip.")
    return chunks, end


def table_bytes(table: Table, compression: Compression) -> bytes:
    lazrs.write_chunk_table(encoded := io.BytesIO(), table, compression.for_table())
    return encoded.getvalue()


def batches(counts: list[int], point_size: int) -> Iterator[tuple[slice, list[int]]]:
    """Group chunks to work on together: their span of points, and each one's count."""
    first, size, batch = 0, 0, []
    for place, count in enumerate(counts, 1):
        batch.append(count)
        size += count
        if size * point_size >= _BATCH_BYTES or place == len(counts):
            yield slice(first, first + size), batch
            first, size, batch = first + size, 0, []


def read_chunk(file: BinaryIO, header: Header, chunk: Chunk, *, layered: bool) -> bytes:
    """Erased flash memory reads as ones, on which lazrs recurses until the process dies."""
    data = read_at(file, chunk.start, chunk.size)
    if layered:  # a run may be real in one layer, but no encoder starts with one
        layout = _layer_table(header)
        sizes = layout.unpack_from(data, header.point_size)[1:-1]
        starts = accumulate(sizes, initial=header.point_size + layout.size)
        erased = any(data.startswith(_ERASED[:4], start) for start in starts)
    else:
        erased = data.find(_ERASED, header.point_size) >= 0
    if erased:
        raise damaged(f"its compressed points are corrupt after byte {chunk.start}")
    return data


def _layer_table(header: Header) -> struct.Struct:
    return struct.Struct(f"<{1 + _LAYERS[header.point_format] + header.extra_size}I")


def _locate(
    file: BinaryIO, header: Header, compression: Compression, table: Table, end: int
) -> list[Chunk]:
    chunks, start = [], header.point_start + POINTER.size
    variable = compression.chunk_size == VARIABLE
    for points, size in table:
        chunk = Chunk(start, size, points if variable else compression.chunk_size)
        if (start := start + size) > end:
            raise damaged("its table of chunks points past the end")
        if size >= header.point_size and chunk.points:  # some writers close with an empty chunk
            chunks.append(_with_own_count(file, header, chunk) if compression.layered else chunk)
    held = sum(chunk.points for chunk in chunks)
    if chunks and not (variable or compression.layered):  # only the header counts the last chunk
        before = held - compression.chunk_size
        if not before < header.count <= held:
            raise wrong_count(header.count, f"between {before + 1} and {held}")
        chunks[-1] = chunks[-1]._replace(points=header.count - before)
    elif held != header.count:
        raise wrong_count(header.count, held)
    return [chunk for chunk in chunks if chunk.points]


def _with_own_count(file: BinaryIO, header: Header, chunk: Chunk) -> Chunk:
    """After its first point, a layered chunk states its count and the size of each layer."""
    layout = _layer_table(header)
    if (room := chunk.size - header.point_size - layout.size) < 0:
        return chunk._replace(points=0)
    points, *sizes = layout.unpack(read_at(file, chunk.start + header.point_size, layout.size))
    if sum(sizes) > room:  # the codecs would allocate them unchecked
        raise damaged(f"its compressed points are corrupt at byte {chunk.start}")
    return chunk._replace(points=points)


def _walk(file: BinaryIO, header: Header, end: int) -> Table:
    """Layered chunks state their own sizes, so a lost table can be made again."""
    layout, table = _layer_table(header), []
    start, least = header.point_start + POINTER.size, header.point_size + layout.size
    while start + least <= end:
        points, *sizes = layout.unpack(read_at(file, start + header.point_size, layout.size))
        if not points or (start := start + least + sum(sizes)) > end:
            break
        table.append((points, least + sum(sizes)))
    return table


def _read_table(
    file: BinaryIO, header: Header, compression: Compression, end: int
) -> tuple[Table, int] | None:
    first = header.point_start + POINTER.size
    if end < first:
        raise wrong_count(header.count, 0)
    (start,) = POINTER.unpack(read_at(file, header.point_start, POINTER.size))
    if start == -1:  # a writer that could not seek leaves the pointer last
        (start,) = POINTER.unpack(read_at(file, size_of(file) - POINTER.size, POINTER.size))
    elif start > end:
        held = header.count * (end - first) // (start - first)
        raise wrong_count(header.count, f"about {held}")
    if not first <= start <= end - 8:  # the writer was stopped, or the table was cut off
        return None
    listed = int.from_bytes(read_at(file, start + 4, 4), "little")
    # lazrs allocates the table before it reads it.
    if listed > (start - first) // header.point_size + 1:
        raise damaged("its table of chunks is corrupt")
    stored = read_at(file, start, min(end - start, 64 + 16 * listed))
    with decoding():
        table = lazrs.read_chunk_table_only(io.BytesIO(stored), compression.for_table())
        again = table_bytes(table, compression)  # nothing else tells the table's length
    return table, start + len(again) if stored.startswith(again) else end
