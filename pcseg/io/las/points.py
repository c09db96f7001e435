"""The bits of a point record that pcseg reads or changes."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.io.faults import Fault
from pcseg.io.las.header import Header
from pcseg.io.streams import blocks, column

_RETURNS_BYTE, _FLAGS_BYTE = 14, 15


class _Bits(NamedTuple):
    return_bits: int
    withheld_mask: int
    class_byte: int
    class_mask: int


def _bits(header: Header) -> _Bits:
    return _Bits(3, 0x80, 15, 0x1F) if header.point_format < 6 else _Bits(4, 0x04, 16, 0xFF)


def unpack(header: Header, rows: np.ndarray, into: Cloud) -> None:
    bits = _bits(header)
    return_mask = (1 << bits.return_bits) - 1
    for block in blocks(*rows.shape):
        records, cloud = rows[block], into[block]
        with np.errstate(over="ignore"):
            for axis, (scale, offset) in enumerate(zip(header.scales, header.offsets, strict=True)):
                np.add(column(records, 4 * axis, "<i4") * scale, offset, out=cloud.xyz[:, axis])
        returns = records[:, _RETURNS_BYTE].copy()
        np.bitwise_and(returns, return_mask, out=cloud.return_number)
        np.bitwise_and(returns >> bits.return_bits, return_mask, out=cloud.number_of_returns)
        np.bitwise_and(records[:, bits.class_byte], bits.class_mask, out=cloud.codes)
        np.not_equal(records[:, _FLAGS_BYTE] & bits.withheld_mask, 0, out=cloud.withheld)


def set_codes(header: Header, rows: np.ndarray, codes: np.ndarray) -> None:
    bits = _bits(header)
    packed = codes.astype(np.uint8)
    if flags_mask := 0xFF ^ bits.class_mask:
        packed |= rows[:, bits.class_byte] & flags_mask
    rows[:, bits.class_byte] = packed


def check_codes(header: Header, codes: Collection[int]) -> None:
    highest = _bits(header).class_mask
    for code in codes:
        if not 0 <= code <= highest:
            convert = ", or convert the file to format 6 or above" if 0 <= code <= 0xFF else ""
            raise Fault(
                f"point format {header.point_format} holds classes 0 to {highest}, not {code}. "
                f"Put the labels in an extra field with --write-to NAME{convert}."
            )


def standard_names(header: Header) -> list[str]:
    import laspy

    return list(laspy.PointFormat(header.point_format).dimension_names)
