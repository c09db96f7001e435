"""The Point Cloud Library's format: text, binary or compressed."""

import io
import struct
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np

from pcseg.core.fields import plain_name
from pcseg.io.converted import lzf
from pcseg.io.converted.table import MAX_VALUES, Table
from pcseg.io.faults import Fault, damaged, wrong_count
from pcseg.io.ply.header import MAX_HEADER_BYTES
from pcseg.io.streams import read_at

_TYPES = {f"{kind}{size}": f"<{kind.lower()}{size}" for kind in "IU" for size in "1248"}
_TYPES |= {"F4": "<f4", "F8": "<f8"}
_PADDING = "_"
_AXES = ("x", "y", "z")
_ONLY_IN_PCD = ("#", "WIDTH", "HEIGHT", "VIEWPOINT")

Field = tuple[str, np.dtype, int]  # name, type and number of values


def read_pcd(file: BinaryIO) -> Table:
    lines = list(_header_lines(file))
    entries = {key: values for key, *values in map(str.split, lines)}
    try:
        fields, count = _fields(entries), _count(entries)
        read = {"ascii": _text, "binary": _binary, "binary_compressed": _compressed}
        read_values = read[entries["DATA"][0]]
    except KeyError, IndexError, ValueError:
        raise damaged("its PCD header is incomplete or contradicts itself") from None
    named = zip(fields, read_values(file, fields, count), strict=True)
    columns = [pair for (name, _, _), values in named for pair in _columns(name, values)]
    return Table(columns, [line for line in lines if line.startswith(_ONLY_IN_PCD)])


def _header_lines(file: BinaryIO) -> Iterator[str]:
    while raw := file.readline(MAX_HEADER_BYTES - file.tell()):
        if line := " ".join(raw.decode("utf-8-sig", errors="replace").split()):
            yield line
        if line.startswith("DATA"):
            return
    raise Fault("it has no PCD header in its first MiB. Check that its suffix fits its contents.")


def _fields(entries: dict[str, list[str]]) -> list[Field]:
    names = entries["FIELDS"]
    widths = [int(width) for width in entries.get("COUNT", ["1"] * len(names))]
    if min(widths) < 1 or sum(widths) > MAX_VALUES or set(names) == {_PADDING}:
        raise ValueError
    described = zip(names, entries["TYPE"], entries["SIZE"], widths, strict=True)
    return [(name, np.dtype(_TYPES[kind + size]), width) for name, kind, size, width in described]


def _count(entries: dict[str, list[str]]) -> int:
    factors = entries.get("POINTS") or entries["WIDTH"] + entries.get("HEIGHT", [])
    return int(np.prod([abs(int(factor)) for factor in factors], dtype=object))


def _row_type(fields: list[Field]) -> np.dtype:
    return np.dtype([("", dtype, (width,)) for _, dtype, width in fields])


def _split(rows: np.ndarray, count: int) -> list[np.ndarray]:
    if len(rows) != count:
        raise wrong_count(count, len(rows))
    return [rows[name] for name in rows.dtype.names or ()]


def _text(file: BinaryIO, fields: list[Field], count: int) -> list[np.ndarray]:
    # The text may carry more digits than the float32 that it is declared to be.
    exact = [(n, np.dtype("f8") if plain_name(n) in _AXES else t, width) for n, t, width in fields]
    with io.TextIOWrapper(file, "utf-8", errors="replace") as text:
        return _split(_parse(filter(str.strip, text), _row_type(exact)), count)


def _parse(lines: Iterator[str], dtype: np.dtype) -> np.ndarray:
    if (first := next(lines, None)) is None:
        return np.empty(0, dtype)
    try:
        return np.loadtxt(chain([first], lines), dtype, comments=None, ndmin=1)
    except ValueError as error:
        cause = str(error).partition(";")[0].rstrip(".").replace("the dtype passed", "a point")
        raise Fault(
            f"{cause}. Each line must hold one point, as plain numbers with a point "
            "as the decimal mark. Rows count from the first point."
        ) from None


def _binary(file: BinaryIO, fields: list[Field], count: int) -> list[np.ndarray]:
    data, row = file.read(), _row_type(fields)  # PCL pads the file, so it may well be longer
    return _split(np.frombuffer(data, row, min(count, len(data) // row.itemsize)), count)


def _compressed(file: BinaryIO, fields: list[Field], count: int) -> list[np.ndarray]:
    start, row_size = file.tell(), _row_type(fields).itemsize
    packed, size = struct.unpack("<II", read_at(file, start, 8)) if count else (0, 0)
    if size != count * row_size:
        raise wrong_count(count, size // row_size)
    data = lzf.expand(read_at(file, start + 8, packed), size) if count else b""
    columns, offset = [], 0
    for _, dtype, width in fields:  # stored one field after another
        columns.append(np.frombuffer(data, dtype, count * width, offset).reshape(count, width))
        offset += columns[-1].nbytes
    return columns


def _columns(name: str, values: np.ndarray) -> list[tuple[str, np.ndarray]]:
    if name == _PADDING:
        return []
    if values.shape[1] > 1:
        return [(f"{name}_{place}", column) for place, column in enumerate(values.T)]
    if name.lower() in ("rgb", "rgba") and values.itemsize == 4:
        blue, green, red, alpha = np.ascontiguousarray(values).view(np.uint8).T
        return [("red", red), ("green", green), ("blue", blue), ("alpha", alpha)][: len(name)]
    return [(name, values[:, 0])]
