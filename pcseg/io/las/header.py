"""Everything before the points, parsed so that it can be written back unchanged."""

import math
import struct
from dataclasses import dataclass
from typing import BinaryIO

from pcseg.io.faults import Fault, damaged
from pcseg.io.las.vlr import Key, Vlr, read_vlrs
from pcseg.io.streams import read_at, size_of

STANDARD_SIZES = (20, 28, 26, 34, 57, 63, 30, 36, 38, 59, 67)  # of a point, by format
COMPRESSED = 0x80
MAX_HEADER_BYTES = 1 << 28
_SMALLEST, _WITH_WAVEFORMS, _WITH_EVLRS = 227, 235, 375
_LAYOUT_AT, _LAYOUT = 94, struct.Struct("<HIIBH")


@dataclass(frozen=True)
class Header:
    block: bytes  # the public header block as it was read
    vlrs: list[Vlr]
    padding: bytes  # between the records and the points
    format_byte: int
    point_size: int
    waveform_start: int = 0
    evlr_start: int = 0
    evlr_count: int = 0

    @property
    def version(self) -> str:
        return f"{self.block[24]}.{self.block[25]}"

    @property
    def point_format(self) -> int:
        return self.format_byte & 0x3F

    @property
    def compressed(self) -> bool:
        return self.format_byte != self.point_format

    @property
    def extra_size(self) -> int:
        return self.point_size - STANDARD_SIZES[self.point_format]

    @property
    def has_internal_waveforms(self) -> bool:
        return bool(self.block[6] & 0x02)

    @property
    def prefers_wkt(self) -> bool:
        return bool(self.block[6] & 0x10)

    @property
    def count(self) -> int:
        long = struct.unpack_from("<Q", self.block, 247)[0] if _has_evlrs(self.block) else 0
        return long or struct.unpack_from("<I", self.block, 107)[0]

    @property
    def scales(self) -> tuple[float, ...]:
        return struct.unpack_from("<3d", self.block, 131)

    @property
    def offsets(self) -> tuple[float, ...]:
        return struct.unpack_from("<3d", self.block, 155)

    @property
    def bounds(self) -> tuple[float, ...]:
        """The least x and y, then the most."""
        x1, x0, y1, y0 = struct.unpack_from("<4d", self.block, 179)
        return x0, y0, x1, y1

    @property
    def point_start(self) -> int:
        return len(self.block) + sum(len(bytes(vlr)) for vlr in self.vlrs) + len(self.padding)

    def payloads(self, key: Key) -> list[bytes]:
        return [vlr.payload for vlr in self.vlrs if vlr.key == key]

    def __bytes__(self) -> bytes:
        block = bytearray(self.block)
        layout = (len(block), self.point_start, len(self.vlrs), self.format_byte, self.point_size)
        _LAYOUT.pack_into(block, _LAYOUT_AT, *layout)
        if _has_waveforms(self.block):
            struct.pack_into("<Q", block, 227, self.waveform_start)
        if _has_evlrs(self.block):
            struct.pack_into("<QI", block, 235, self.evlr_start, self.evlr_count)
        return b"".join([block, *map(bytes, self.vlrs), self.padding])


def read_header(file: BinaryIO) -> Header:
    file.seek(0)
    if file.read(4) != b"LASF":
        raise Fault("is not a LAS or LAZ file. Check that its suffix fits its contents.")
    layout = _LAYOUT.unpack_from(read_at(file, 0, _SMALLEST), _LAYOUT_AT)
    block_size, point_start, vlr_count, format_byte, point_size = layout
    if not _SMALLEST <= block_size <= point_start <= min(size_of(file), MAX_HEADER_BYTES):
        raise damaged(f"a header of {block_size} bytes and points at byte {point_start} do not fit")
    block = read_at(file, 0, block_size)
    vlrs, vlr_end = read_vlrs(file, block_size, vlr_count, point_start)
    padding = read_at(file, vlr_end, point_start - vlr_end)
    waveforms = struct.unpack_from("<Q", block, 227) if _has_waveforms(block) else ()
    evlrs = struct.unpack_from("<QI", block, 235) if _has_evlrs(block) else ()
    header = Header(block, vlrs, padding, format_byte, point_size, *waveforms, *evlrs)
    _validate(header)
    return header


def _validate(header: Header) -> None:
    if not (1, 0) <= tuple(header.block[24:26]) <= (1, 5) or header.point_format > 10:
        raise Fault(
            f"LAS {header.version} with point format {header.point_format} is unknown. "
            "Export it as LAS 1.0 to 1.5 with a point format from 0 to 10."
        )
    if header.extra_size < 0:
        raise damaged(f"{header.point_size} bytes are too few for format {header.point_format}")
    if not all(header.scales) or not all(map(math.isfinite, header.scales + header.offsets)):
        raise damaged(f"its scales {header.scales} or offsets {header.offsets} are unusable")


def _has_waveforms(block: bytes) -> bool:
    return block[25] >= 3 and len(block) >= _WITH_WAVEFORMS


def _has_evlrs(block: bytes) -> bool:
    return block[25] >= 4 and len(block) >= _WITH_EVLRS
