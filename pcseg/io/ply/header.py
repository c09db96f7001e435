"""The PLY header, kept line by line so that it can be written back unchanged."""

from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

import numpy as np

from pcseg.io.faults import Fault, damaged
from pcseg.io.scan import FieldTypes

MAX_HEADER_BYTES = 1 << 20
_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_CLASSIC_NAMES = {
    "int8": "char",
    "uint8": "uchar",
    "int16": "short",
    "uint16": "ushort",
    "int32": "int",
    "uint32": "uint",
    "int64": "int64",
    "uint64": "uint64",
    "float32": "float",
    "float64": "double",
}
_TYPES = {name: pair[0] for pair in _CLASSIC_NAMES.items() for name in pair} | {"bool": "uint8"}


class Property(NamedTuple):
    name: str
    dtype: np.dtype
    length_dtype: np.dtype | None = None  # only a list has one


@dataclass
class Element:
    name: str
    count: int
    last_line: int
    properties: list[Property] = field(default_factory=list)


@dataclass
class Header:
    lines: list[bytes] = field(default_factory=list)
    encoding: str = ""
    elements: list[Element] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(map(len, self.lines))

    @property
    def vertex(self) -> Element:
        for element in self.elements:
            if element.name.lower() == "vertex":
                return element
        names = ", ".join(repr(element.name) for element in self.elements) or "none"
        raise Fault(f"it has no element 'vertex' (it has {names}). Give the points that name.")

    @property
    def before_vertex(self) -> list[Element]:
        return self.elements[: self.elements.index(self.vertex)]

    @property
    def ends_with_vertex(self) -> bool:
        return not any(later.count for later in self.elements[len(self.before_vertex) + 1 :])

    def stored(self, dtype: np.dtype | str) -> np.dtype:
        return np.dtype(dtype).newbyteorder(_BYTE_ORDERS[self.encoding])  # type: ignore[arg-type]

    def with_properties(self, added: FieldTypes) -> bytes:
        place = self.vertex.last_line + 1
        newline = "\r\n" if self.lines[place - 1].endswith(b"\r\n") else "\n"
        new = [(declaration(name, dtype) + newline).encode() for name, dtype in added.items()]
        return b"".join(self.lines[:place] + new + self.lines[place:])


def declaration(name: str, dtype: np.dtype) -> str:
    return f"property {_CLASSIC_NAMES[dtype.name]} {name}"


def read_header(file: BinaryIO) -> Header:
    header, room = Header(), MAX_HEADER_BYTES
    file.seek(0)
    while line := file.readline(room):
        room -= len(line)
        header.lines.append(line)
        words = line.decode("utf-8-sig", errors="replace").split()
        if len(header.lines) == 1:
            if [word.lower() for word in words] != ["ply"]:
                break
        elif words == ["end_header"] and header.encoding:
            return header
        elif not _parse_line(header, words):
            raise damaged(f"header line {len(header.lines)}, {' '.join(words)[:80]!r}, is not PLY")
    raise Fault(
        "it has no PLY header, from 'ply' to 'end_header', in its first MiB. "
        "Check that its suffix fits its contents, and that its lines end in LF or CRLF."
    )


def _parse_line(header: Header, words: list[str]) -> bool:
    number = len(header.lines) - 1
    match words:
        case [] | ["comment" | "obj_info", *_]:
            pass
        case ["format", encoding, _] if encoding in _BYTE_ORDERS and not header.encoding:
            header.encoding = encoding
        case ["element", name, count] if header.encoding and count.isdecimal() and len(count) < 30:
            header.elements.append(Element(name, int(count), number))
        case ["property", kind, name, *more] if header.elements and kind in _TYPES:
            _add(header, Property(" ".join([name, *more]), header.stored(_TYPES[kind])))
        case ["property", "list", length, kind, name, *_] if (
            header.elements and kind in _TYPES and "int" in _TYPES.get(length, "")
        ):
            _add(header, Property(name, *(header.stored(_TYPES[key]) for key in (kind, length))))
        case _:
            return False
    return True


def _add(header: Header, new: Property) -> None:
    header.elements[-1].properties.append(new)
    header.elements[-1].last_line = len(header.lines) - 1
