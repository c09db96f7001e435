"""XYZ and PTS: one point a line."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO, NamedTuple

import numpy as np

from pcseg.io.faults import Fault, wrong_count

MAX_VALUES = 10_000  # in one point
_COLOURS = ("red", "green", "blue")
_PTS_NAMES = {4: ("intensity",), 6: _COLOURS, 7: ("intensity", *_COLOURS)}
_NUMBER = re.compile(r"[-+]?(\.?\d|nan|inf)", re.IGNORECASE)


class Table(NamedTuple):
    columns: list[tuple[str, np.ndarray]]
    comments: list[str]


def read_xyz(file: BinaryIO) -> Table:
    return _read_table(text_lines(file), {})


def read_pts(file: BinaryIO) -> Table:
    counts = []

    def without_counts(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:  # each scanner position starts with its number of points
            if line.isdecimal() and len(line) < 30:
                counts.append(int(line))
            else:
                yield line

    table = _read_table(without_counts(text_lines(file)), _PTS_NAMES)
    if counts and sum(counts) != (held := len(table.columns[0][1])):
        raise wrong_count(sum(counts), held)
    return table


def text_lines(file: BinaryIO) -> Iterator[str]:
    """The lines that are not blank, stripped."""
    with io.TextIOWrapper(file, "utf-8-sig", errors="replace") as text:
        yield from filter(None, map(str.strip, text))


def parse_rows(lines: Iterator[str], dtype: np.dtype, delimiter: str | None = None) -> np.ndarray:
    if (first := next(lines, None)) is None:
        return np.empty(0, dtype)
    try:
        return np.loadtxt(chain([first], lines), dtype, delimiter=delimiter, comments=None, ndmin=1)
    except ValueError as error:
        cause = str(error).partition(";")[0].rstrip(".").replace("the dtype passed", "a point")
        raise Fault(f"{cause}. Each line must hold one point, as plain numbers.") from None


def _read_table(lines: Iterator[str], usual_names: dict[int, tuple[str, ...]]) -> Table:
    comments = []
    for first in lines:
        if _NUMBER.match(first):
            break
        comments.append(first)
    else:
        if comments and not _titles(comments[-1]):
            raise Fault("no line starts with a number. Check that its suffix fits its contents.")
        return Table([(name, np.empty(0)) for name in "xyz"], comments)
    delimiter = next((mark for mark in ";," if mark in first), None)
    if (width := len(first.split(delimiter))) > MAX_VALUES:
        raise Fault(f"a line holds over {MAX_VALUES} values. Put each point on a line of its own.")
    names = _titles(comments[-1]) if comments else []
    if len(names) != width:
        others = usual_names.get(width) or (f"column_{n}" for n in range(4, width + 1))
        names = [*"xyz", *others][:width]
    rows = parse_rows(chain([first], lines), np.dtype([("", "f8")] * width), delimiter)
    columns = rows.view("f8").reshape(-1, width).T
    return Table([(n, _narrowed(n, c)) for n, c in zip(names, columns, strict=True)], comments)


def _titles(line: str) -> list[str]:
    """The column names in a line such as "//X Y Z Intensity", if it is one."""
    cells = re.split("[,;\t]" if re.search("[,;\t]", line) else " +", line.lstrip("/# "))
    names = ["_".join(re.findall(r"\w+", cell)) or "unnamed" for cell in cells]
    return names if {"x", "y", "z"} <= {name.lower() for name in names} else []


def _narrowed(name: str, values: np.ndarray) -> np.ndarray:
    """Viewers expect colours as bytes."""
    fits = name in _COLOURS and np.isin(values, np.arange(256)).all()
    return values.astype(np.uint8) if fits else values
