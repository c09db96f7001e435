"""Extra bytes: the fields that follow the standard part of each point."""

import struct
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcseg.io.faults import Fault
from pcseg.io.las.header import STANDARD_SIZES, Header
from pcseg.io.las.points import standard_names
from pcseg.io.las.vlr import EXTRA_BYTES, c_string, with_payload
from pcseg.io.scan import FieldTypes, check_fillable
from pcseg.io.streams import column

_DESCRIPTOR = struct.Struct("<2xBB32s156x")
_VALUES = struct.Struct("<40x8s64xd16xd48x")  # in a descriptor: no data, the scale and the offset
_COLOUR_AT = {2: 20, 3: 28, 5: 28, 7: 30, 8: 30, 10: 30}  # by point format
_TYPES = [np.dtype(f"<{code}") for code in "BbHhIiQqfd"]  # data types 1 to 10
_OPTIONS_BYTE, _HAS_NO_DATA, _HAS_LIMITS, _HAS_SCALE, _HAS_OFFSET = 3, 0x01, 0x06, 0x08, 0x10
_MAX_NAME_BYTES = 32


class Slot(NamedTuple):
    name: str
    offset: int
    size: int
    dtype: np.dtype | None  # None unless the bytes are one plain number
    scaled: tuple[np.dtype, float, float] | None = None  # or else a type, its scale and its offset
    no_data: float | None = None  # the stored value that stands for none

    def values(self, rows: np.ndarray) -> np.ndarray:
        """A writable view of a plain number."""
        return column(rows, self.offset, np.dtype(self.dtype))

    def measured(self, rows: np.ndarray) -> np.ndarray:
        dtype, scale, shift = self.scaled or (np.dtype(self.dtype), 1.0, 0.0)
        with np.errstate(all="ignore"):
            values = (column(rows, self.offset, dtype) * scale + shift).astype(np.float32)
        values[self.is_missing(rows)] = np.nan
        return values

    def is_missing(self, rows: np.ndarray) -> np.ndarray:
        if self.no_data is None:
            return np.zeros(len(rows), np.bool_)
        dtype = self.scaled[0] if self.scaled else np.dtype(self.dtype)
        with np.errstate(all="ignore"):
            return column(rows, self.offset, dtype) == self.no_data


def number_slots(header: Header) -> list[Slot]:
    """Intensity, colour and the extra fields that hold one number."""
    word, standard = np.dtype("<u2"), {"intensity": 12}
    if start := _COLOUR_AT.get(header.point_format):
        bands = ("red", "green", "blue", "nir")[: 3 + (header.point_format in (8, 10))]
        standard |= {band: start + 2 * number for number, band in enumerate(bands)}
    extras = [s for s in slots(header) if s.offset + s.size <= header.point_size]
    return [
        *(Slot(name, offset, 2, word) for name, offset in standard.items()),
        *(slot for slot in extras if slot.dtype or slot.scaled),
    ]


def slots(header: Header) -> list[Slot]:
    found, offset = [], STANDARD_SIZES[header.point_format]
    records = [layout.iter_unpack(_descriptors(header)) for layout in (_DESCRIPTOR, _VALUES)]
    for (kind, options, name), (blank, scale, shift) in zip(*records, strict=True):
        more_values, index = divmod(kind - 1, len(_TYPES))
        size = _TYPES[index].itemsize * (1 + more_values) if kind else options
        dtype, scaled = None if more_values else _TYPES[index], None
        no_data = _widest(blank, dtype) if dtype and options & _HAS_NO_DATA else None
        if dtype and options & (_HAS_SCALE | _HAS_OFFSET):
            scale, shift = (
                scale if options & _HAS_SCALE else 1,
                shift if options & _HAS_OFFSET else 0,
            )
            dtype, scaled = None, (_TYPES[index], scale, shift)
        text = c_string(name).decode(errors="replace")
        found.append(Slot(text, offset, size, dtype, scaled, no_data))
        offset += size
    return found


def with_fields(header: Header, fields: FieldTypes) -> Header:
    """The header of a file that has a slot for each of these fields."""
    if not fields:
        return header
    present, descriptors = slots(header), _descriptors(header)
    undescribed = header.extra_size - sum(slot.size for slot in present)
    if undescribed < 0:
        raise Fault("it describes more extra bytes than it holds. Ask for no extra fields.")
    names = [slot.name for slot in present]
    added = {name: dtype for name, dtype in fields.items() if name not in names}
    for place, slot in enumerate(present):
        if slot.name in fields:
            check_fillable(slot.name, slot.dtype, fields[slot.name])
            # They were true of the old values.
            descriptors[place * _DESCRIPTOR.size + _OPTIONS_BYTE] &= ~(_HAS_LIMITS | _HAS_NO_DATA)
    if added:
        # A field's place is the sum of those before it, so nameless bytes need a descriptor too.
        for first in range(0, undescribed, 0xFF):
            size = min(0xFF, undescribed - first)
            descriptors += _DESCRIPTOR.pack(0, size, b"undescribed_%d" % first)
    for name, dtype in added.items():
        _check_name(name, header)
        descriptors += _DESCRIPTOR.pack(_TYPES.index(dtype) + 1, 0, name.encode())
    point_size = header.point_size + sum(dtype.itemsize for dtype in added.values())
    if point_size > 0xFFFF:
        raise Fault("its points have no room for more bytes. Ask for no extra fields.")
    # Readers look at one such record only, so several are merged.
    vlrs = with_payload(header.vlrs, EXTRA_BYTES, bytes(descriptors))
    return replace(header, vlrs=vlrs, point_size=point_size)


def _widest(raw: bytes, dtype: np.dtype) -> float:
    """A descriptor holds a value in eight bytes of the field's kind."""
    return np.frombuffer(raw, f"<{dtype.kind}8").item()


def _descriptors(header: Header) -> bytearray:
    payloads = header.payloads(EXTRA_BYTES)
    return bytearray().join(data[: len(data) - len(data) % _DESCRIPTOR.size] for data in payloads)


def _check_name(name: str, header: Header) -> None:
    if not name.isprintable() or not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
        raise Fault(f"{name!r} cannot name a field. Use 1 to {_MAX_NAME_BYTES} plain characters.")
    if name.lower() in map(str.lower, standard_names(header)):
        raise Fault(f"{name!r} is a standard LAS field. Choose another name for the extra one.")
