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

_DESCRIPTOR = struct.Struct("<2xBB32s156x")
_TYPES = [np.dtype(f"<{code}") for code in "BbHhIiQqfd"]  # data types 1 to 10
_OPTIONS_BYTE, _HAS_LIMITS, _IS_SCALED = 3, 0x06, 0x18
_MAX_NAME_BYTES = 32


class Slot(NamedTuple):
    name: str
    offset: int
    size: int
    dtype: np.dtype | None  # None unless the bytes are one plain number


def slots(header: Header) -> list[Slot]:
    found, offset = [], STANDARD_SIZES[header.point_format]
    for kind, options, name in _DESCRIPTOR.iter_unpack(_descriptors(header)):
        more_values, index = divmod(kind - 1, len(_TYPES))
        size = _TYPES[index].itemsize * (1 + more_values) if kind else options
        dtype = None if more_values or options & _IS_SCALED else _TYPES[index]
        found.append(Slot(c_string(name).decode(errors="replace"), offset, size, dtype))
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
            descriptors[place * _DESCRIPTOR.size + _OPTIONS_BYTE] &= ~_HAS_LIMITS  # now stale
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


def _descriptors(header: Header) -> bytearray:
    payloads = header.payloads(EXTRA_BYTES)
    return bytearray().join(data[: len(data) - len(data) % _DESCRIPTOR.size] for data in payloads)


def _check_name(name: str, header: Header) -> None:
    if not name.isprintable() or not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
        raise Fault(f"{name!r} cannot name a field. Use 1 to {_MAX_NAME_BYTES} plain characters.")
    if name.lower() in map(str.lower, standard_names(header)):
        raise Fault(f"{name!r} is a standard LAS field. Choose another name for the extra one.")
