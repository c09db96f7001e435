"""The cells of all the points."""

import csv
from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TextIO

import numpy as np

from pcseg.io.converted.text.head import Head
from pcseg.io.converted.text.lines import BLANKS, COMMENT, is_count, reader, separator_of, split
from pcseg.io.converted.text.titles import title_among
from pcseg.io.faults import Fault, wrong_count

_CELLS_AT_ONCE = 100_000  # as Python's strings they take four times the room


class Cells(NamedTuple):
    values: np.ndarray  # (points, columns): numbers if they all are, or else text
    lines: Sequence[int]  # for text, the number of each point's line
    comments: list[str]


def read_cells(file: TextIO, head: Head, width: int) -> Cells:
    others = [line.strip() for line in head.above if line.strip()]  # counts and comments
    lines: Sequence[int] = ()
    if (values := _as_numbers(_body(file, head), head, width)) is None:
        values, lines = _as_text(_body(file, head), head, width, others)
    counts = {n: row[0] for n, s in enumerate(others) if is_count(row := split(s, head.separator))}
    if counts and (claimed := sum(map(int, counts.values()))) != len(values):
        raise wrong_count(claimed, len(values))
    return Cells(values, lines, [line for n, line in enumerate(others) if n not in counts])


def _body(file: TextIO, head: Head) -> Iterator[str]:
    file.seek(0)
    return islice(file, len(head.above), None)


def _as_numbers(body: Iterator[str], head: Head, width: int) -> np.ndarray | None:
    """The usual table, of plain numbers alone, which NumPy reads three times as fast."""
    if not head.example:
        return np.empty((0, width))
    if len(head.separator) > 1:
        return None
    delimiter = None if head.separator == BLANKS else head.separator
    try:
        values = np.loadtxt(body, delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape[1] == width else None


def _as_text(
    body: Iterator[str], head: Head, width: int, others: list[str]
) -> tuple[np.ndarray, Sequence[int]]:
    """Adds the lines that are no points to `others`."""
    place = title_among(head.above)
    title = None if place is None else head.above[place]  # joined files repeat it

    def blank_unless_cells(line: str) -> str:
        if ("#" in line or "//" in line) and COMMENT.match(line):
            others.append(line.strip())
            return ""
        return "" if line == title else line

    rows = reader(map(blank_unless_cells, body), head.separator, strict=True)
    blocks, pending, lines = [], list[str](), array("q")
    above = last = len(head.above)
    try:
        for row in rows:
            first, last = last + 1, above + rows.line_num
            if last > first and _swallows_a_point(row):
                raise _stray_quote(first)
            if len(row) != width or not row[0]:
                if is_count(row):
                    others.append(row[0])
                if is_count(row) or not any(map(str.strip, row)):
                    continue
                row = _cut_to(width, row, first)
            pending += row
            lines.append(first)
            if len(pending) >= _CELLS_AT_ONCE:
                blocks.append(np.array(pending, "T"))
                pending.clear()
    except csv.Error:
        raise _stray_quote(last + 1) from None
    return np.concatenate([*blocks, np.array(pending, "T")]).reshape(-1, width), lines


def _cut_to(width: int, row: list[str], line: int) -> list[str]:
    if len(row) < width or any(map(str.strip, row[width:])):
        raise Fault(
            f"line {line} has {len(row)} value{'s' if len(row) > 1 else ''} instead of {width}. "
            "Correct it, put text that holds a separator in quotes, "
            "or start the line with # if it is no point."
        )
    return row[:width]


def _stray_quote(line: int) -> Fault:
    return Fault(f"line {line} has a quotation mark out of place, or is overlong. Correct it.")


def _swallows_a_point(row: list[str]) -> bool:
    """Quoted text may hold a line break, but two stray quotes would hide the points between."""
    return any(separator_of(line) for cell in row for line in cell.split("\n")[1:])
