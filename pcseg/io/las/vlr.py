"""Variable-length records, before the points (VLRs) and after them (EVLRs)."""

import struct
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, Self

from pcseg.io.faults import Fault, damaged
from pcseg.io.streams import read_at

Key = tuple[bytes, int]
LASZIP = (b"laszip encoded", 22204)
EXTRA_BYTES = (b"LASF_Spec", 4)
COPC_INFO = (b"copc", 1)
COPC_HIERARCHY = (b"copc", 1000)
WKT = (b"LASF_Projection", 2112)
LIBLAS_WKT = (b"liblas", 2112)
GEO_KEYS = (b"LASF_Projection", 34735)
GEO_DOUBLES = (b"LASF_Projection", 34736)
CRS_KEYS = (WKT, LIBLAS_WKT, GEO_KEYS, GEO_DOUBLES)

MAX_RECORDS = 100_000
_VLR = struct.Struct("<H16sHH32s")
_EVLR = struct.Struct("<H16sHQ32s")


def c_string(raw: bytes) -> bytes:
    return raw.partition(b"\0")[0]


@dataclass(frozen=True)
class Vlr:
    reserved: int
    user: bytes
    number: int
    description: bytes
    payload: bytes

    @classmethod
    def new(cls, key: Key, payload: bytes) -> Self:
        return cls(0, *key, b"", payload)

    @property
    def key(self) -> Key:
        return c_string(self.user), self.number

    def __bytes__(self) -> bytes:
        head = (self.reserved, self.user, self.number, len(self.payload), self.description)
        return _VLR.pack(*head) + self.payload


class Evlr(NamedTuple):
    """Only the place: the payload may be gigabytes of waveforms."""

    key: Key
    start: int
    payload_start: int
    end: int


def read_vlrs(file: BinaryIO, start: int, count: int, end: int) -> tuple[list[Vlr], int]:
    """The records, and where the last one ends."""
    _check_count(count)
    vlrs = []
    for _ in range(count):
        reserved, user, number, size, description = _VLR.unpack(read_at(file, start, _VLR.size))
        start += _VLR.size + size
        if start > end:
            raise damaged("its variable-length records run into the points")
        vlrs.append(Vlr(reserved, user, number, description, read_at(file, start - size, size)))
    return vlrs, start


def read_evlrs(file: BinaryIO, start: int, count: int, end: int) -> list[Evlr]:
    _check_count(count)
    evlrs = []
    for _ in range(count):
        _, user, number, size, _ = _EVLR.unpack(read_at(file, start, _EVLR.size))
        payload_start = start + _EVLR.size
        evlrs.append(Evlr((c_string(user), number), start, payload_start, payload_start + size))
        if (start := payload_start + size) > end:
            raise damaged("it ends inside an extended variable-length record")
    return evlrs


def with_payload(vlrs: list[Vlr], key: Key, payload: bytes | None) -> list[Vlr]:
    """One record of this key, where the first one was or else last; none for a payload of None."""
    others = [vlr for vlr in vlrs if vlr.key != key]
    if payload is None:
        return others
    if len(payload) > 0xFFFF:
        raise Fault("LAS cannot describe this many extra fields. Ask for fewer.")
    place, old = next(
        ((place, vlr) for place, vlr in enumerate(vlrs) if vlr.key == key),
        (len(vlrs), Vlr.new(key, b"")),
    )
    others.insert(place, Vlr(old.reserved, old.user, old.number, old.description, payload))
    return others


def _check_count(count: int) -> None:
    if count > MAX_RECORDS:
        raise damaged(f"it claims {count} variable-length records; the limit is {MAX_RECORDS}")
