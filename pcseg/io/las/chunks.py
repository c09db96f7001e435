"""The layout of LAZ: the compression record and the table of chunks."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple, Self

import lazrs

from pcseg.io.faults import Fault, damaged, wrong_count
from pcseg.io.las.header import Header
from pcseg.io.las.vlr import LASZIP
from pcseg.io.streams import read_at, size_of

VARIABLE = 0xFFFFFFFF  # as a chunk size: the table gives each chunk's count
POINTER = struct.Struct("<q")  # precedes the chunks and locates their table
MAX_CHUNK_BYTES = 1 << 30
_MAX_POINTS_PER_BYTE = 4096  # endless copies of one point stay well below this
_UNCHUNKED, _LAYERED = 1, 3
_FIXED_PART, _ITEM = struct.Struct("<H10sIqqH"), struct.Struct("<3H")


class Chunk(NamedTuple):
    start: int
    size: int
    points: int


class Compression(NamedTuple):
    """The payload of the LASzip record."""

    compressor: int
    versions: bytes
    chunk_size: int
    index_count: int
    index_start: int  # of a spatial index that LAStools appended
    items: list[tuple[int, ...]]  # type, size and version of each part of a point

    @classmethod
    def parse(cls, payload: bytes) -> Self:
        compressor, versions, size, count, start, items = _FIXED_PART.unpack_from(payload)
        listed = payload[_FIXED_PART.size :][: items * _ITEM.size]
        return cls(compressor, versions, size, count, start, list(_ITEM.iter_unpack(listed)))

    @classmethod
    def usual(cls, header: Header) -> Self:
        vlr = lazrs.LazVlr.new_for_compression(header.point_format, header.extra_size)
        return cls.parse(vlr.record_data())

    @classmethod
    def of(cls, header: Header) -> Self:
        try:
            stated = cls.parse(header.payloads(LASZIP)[0])
        except (IndexError, struct.error):
            raise damaged("it is compressed, but has no usable LASzip record") from None
        usual = cls.usual(header)
        same_parts = [item[:2] for item in stated.items] == [item[:2] for item in usual.items]
        if not same_parts or stated.compressor not in (_UNCHUNKED, usual.compressor):
            raise damaged("its LASzip record does not fit its point format")
        return stated

    @property
    def chunked(self) -> bool:
        return self.compressor != _UNCHUNKED

    def __bytes__(self) -> bytes:
        items = b"".join(_ITEM.pack(*item) for item in self.items)
        return _FIXED_PART.pack(*self[:-1], len(self.items)) + items

    def for_table(self) -> lazrs.LazVlr:
        """Only the chunk size matters to a table, and lazrs rejects some item versions."""
        variable = self.chunk_size == VARIABLE
        return lazrs.LazVlr.new_for_compression(0, 0, variable)


def read_chunks(file: BinaryIO, header: Header, end: int) -> list[Chunk]:
    """The chunks that hold points, checked against the header. An unchunked file has none."""
    compression, count = Compression.of(header), header.count
    chunks = _listed_chunks(file, header, compression, end) if count and compression.chunked else []
    if count > (room := (end - header.point_start) * _MAX_POINTS_PER_BYTE):
        raise wrong_count(count, f"at most {room}")
    if any(chunk.points * header.point_size > MAX_CHUNK_BYTES for chunk in chunks):
        raise Fault("a compressed chunk expands to over 1 GiB. Compress it again with LASzip.")
    return chunks


def _listed_chunks(
    file: BinaryIO, header: Header, compression: Compression, end: int
) -> list[Chunk]:
    count, start = header.count, header.point_start + POINTER.size
    chunks = []
    for points, size in _read_table(file, header, compression, end):
        if size >= header.point_size:  # some writers close with an empty chunk
            variable = compression.chunk_size == VARIABLE
            chunks.append(Chunk(start, size, points if variable else compression.chunk_size))
        if (start := start + size) > end:
            raise damaged("its table of chunks points past the end")
    if chunks and compression.chunk_size != VARIABLE:
        *full, last = chunks
        rest = count - len(full) * compression.chunk_size
        if compression.compressor == _LAYERED:  # such a chunk states its count after one point
            rest = int.from_bytes(read_at(file, last.start + header.point_size, 4), "little")
        elif not 0 < rest <= last.points:
            held = len(full) * last.points
            raise wrong_count(count, f"between {held + 1} and {held + last.points}")
        chunks[-1] = last._replace(points=rest)
    if (held := sum(chunk.points for chunk in chunks)) != count:
        raise wrong_count(count, held)
    return [chunk for chunk in chunks if chunk.points]


def _read_table(
    file: BinaryIO, header: Header, compression: Compression, end: int
) -> list[tuple[int, int]]:
    first = header.point_start + POINTER.size
    if end < first:
        raise wrong_count(header.count, 0)
    (start,) = POINTER.unpack(read_at(file, header.point_start, POINTER.size))
    if start == -1:  # a writer that could not seek leaves the pointer last
        (start,) = POINTER.unpack(read_at(file, size_of(file) - POINTER.size, POINTER.size))
    if start > end:
        held = header.count * (end - first) // (start - first)
        raise wrong_count(header.count, f"about {held}")
    listed = int.from_bytes(read_at(file, start + 4, 4), "little")
    # lazrs allocates the table before it reads it.
    if start < first or listed > (start - first) // header.point_size + 1:
        raise damaged("its table of chunks is missing")
    table = read_at(file, start, min(end - start, 64 + 16 * listed))
    with decoding():
        return lazrs.read_chunk_table_only(io.BytesIO(table), compression.for_table())


@contextmanager
def decoding() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A panic in lazrs is no Exception, and its class cannot be imported.
        if type(error).__name__ not in ("LazrsError", "LaszipError", "PanicException"):
            raise
        raise damaged(f"its compressed points end early or are corrupt ({error})") from None
