"""The LASzip record, which says how the points are compressed."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

import lazrs

from pcseg.io.faults import damaged
from pcseg.io.las.header import Header
from pcseg.io.las.vlr import LASZIP

VARIABLE = 0xFFFFFFFF  # as a chunk size: the table gives each chunk's count
_UNCHUNKED, _LAYERED = 1, 3
_FIXED_PART, _ITEM = struct.Struct("<H10sIqqH"), struct.Struct("<3H")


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
        size = size or VARIABLE  # lascopcindex writes 0, and LASzip reads it so
        return cls(compressor, versions, size, count, start, list(_ITEM.iter_unpack(listed)))

    @classmethod
    def usual(cls, header: Header) -> Self:
        vlr = lazrs.LazVlr.new_for_compression(header.point_format, header.extra_size)
        return cls.parse(vlr.record_data())

    @classmethod
    def of(cls, header: Header) -> Self:
        try:
            stated = cls.parse(header.payloads(LASZIP)[0])
        except IndexError, struct.error:
            raise damaged("it is compressed, but has no usable LASzip record") from None
        usual = cls.usual(header)
        same_parts = [item[:2] for item in stated.items] == [item[:2] for item in usual.items]
        if not same_parts or stated.compressor not in (_UNCHUNKED, usual.compressor):
            raise damaged("its LASzip record does not fit its point format")
        return stated

    @property
    def chunked(self) -> bool:
        return self.compressor != _UNCHUNKED

    @property
    def layered(self) -> bool:
        return self.compressor == _LAYERED

    def without_chunks(self) -> Self:
        return self._replace(compressor=_UNCHUNKED)

    def __bytes__(self) -> bytes:
        items = b"".join(_ITEM.pack(*item) for item in self.items)
        return _FIXED_PART.pack(*self[:-1], len(self.items)) + items

    def for_table(self) -> lazrs.LazVlr:
        """Only the chunk size matters to a table, and lazrs rejects some item versions."""
        variable = self.chunk_size == VARIABLE
        return lazrs.LazVlr.new_for_compression(0, 0, variable)


@contextmanager
def decoding() -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # A panic in lazrs is no Exception, and its class cannot be imported.
        if type(error).__name__ not in ("LazrsError", "PanicException"):
            raise
        raise damaged(f"its compressed points end early or are corrupt ({error})") from None
