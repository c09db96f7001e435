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
_COMMENT_MARKS = ("#", "//")
_AXES = {"x": "x|e|east|easting", "y": "y|n|north|northing", "z": "z|h|height|elev|elevation"}
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)


class Table(NamedTuple):
    columns: list[tuple[str, np.ndarray]]
    comments: list[str]


def read_xyz(file: BinaryIO) -> Table:
    return _read_counted(file, {})


def read_pts(file: BinaryIO) -> Table:
    return _read_counted(file, _PTS_NAMES)


def _read_counted(file: BinaryIO, usual_names: dict[int, tuple[str, ...]]) -> Table:
    counts = []

    def without_counts(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:  # a run of points may start with its length
            if line.isdecimal() and len(line) < 30:
                counts.append(int(line))
            else:
                yield line.rstrip(",;")

    table = _read_table(without_counts(text_lines(file)), usual_names)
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
        return np.loadtxt(
            chain([first], lines), dtype, delimiter=delimiter, comments=None, quotechar='"', ndmin=1
        )
    except ValueError as error:
        cause = str(error).partition(";")[0].rstrip(".").replace("the dtype passed", "a point")
        raise Fault(
            f"{cause}. Each line must hold one point, as plain numbers with a point "
            "as the decimal mark. Rows count from the first point."
        ) from None


def _read_table(lines: Iterator[str], usual_names: dict[int, tuple[str, ...]]) -> Table:
    comments = []
    for first in lines:
        # A point with one bad value must be refused, not taken for a comment.
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in re.split(r'[\s,;"]+', first))
        if numbers >= 2 and not first.startswith(_COMMENT_MARKS):
            break
        comments.append(first)
    else:
        if comments and not _titles(comments[-1]):
            raise Fault("no line holds a point. Check that its suffix fits its contents.")
        return Table([(name, np.empty(0)) for name in "xyz"], comments)
    delimiter = next((mark for mark in ";," if mark in first), None)
    if (width := len(first.split(delimiter))) > MAX_VALUES:
        raise Fault(f"a line holds over {MAX_VALUES} values. Put each point on a line of its own.")
    rows = parse_rows(chain([first], lines), np.dtype([("", "f8")] * width), delimiter)
    others = usual_names.get(width) or (f"column_{n}" for n in range(4, width + 1))
    names = _column_names(comments, width) or [*"xyz", *others][:width]
    columns = rows.view("f8").reshape(-1, width).T
    return Table([(n, _narrowed(n, c)) for n, c in zip(names, columns, strict=True)], comments)


def _column_names(comments: list[str], width: int) -> list[str]:
    for line in reversed(comments):
        if len(names := _titles(line)) == width:
            return names
    for line in comments[-2:]:
        if len(_cells(line)) == width and not line.startswith("#"):
            raise Fault(
                f"its title {line!r} does not say which columns are X, Y and Z. "
                "Name them so, or start the line with #."
            )
    return []


def _titles(line: str) -> list[str]:
    """The column names in a line such as "//ID Easting Northing Z[m]", if it is one."""
    names = ["_".join(re.findall(r"\w+", cell)) or "unnamed" for cell in _cells(line)]
    for axis, spellings in _AXES.items():
        matches = (
            place
            for spelling in spellings.split("|")
            for place, name in enumerate(names)
            if re.fullmatch(f"{spelling}(_m)?", name, re.IGNORECASE)
        )
        if (place := next(matches, None)) is None:
            return []
        names[place] = axis
    return names


def _cells(line: str) -> list[str]:
    return re.split("[,;\t]" if re.search("[,;\t]", line) else " +", line.lstrip("/# "))


def _narrowed(name: str, values: np.ndarray) -> np.ndarray:
    """Viewers expect colours as bytes."""
    fits = name in _COLOURS and np.isin(values, np.arange(256)).all()
    return values.astype(np.uint8) if fits else values
