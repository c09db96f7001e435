"""The cells of all the points, still as text."""

import csv
from array import array
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from pcseg.io.converted.text.head import Head
from pcseg.io.converted.text.lines import COMMENT, is_count, reader, separator_of, split
from pcseg.io.converted.text.titles import title_among
from pcseg.io.faults import Fault, wrong_count

_CELLS_AT_ONCE = 100_000  # as Python's strings they take four times the room


class Cells(NamedTuple):
    text: np.ndarray  # (points, columns)
    lines: array  # the number of each point's line
    comments: list[str]


def read_cells(lines: Iterator[str], head: Head, width: int) -> Cells:
    counted = [cells for line in head.above if is_count(cells := split(line, head.separator))]
    comments = [line.strip() for line in head.above if line.strip() and not is_count([line])]
    place = title_among(head.above)
    title = None if place is None else head.above[place]  # joined files repeat it

    def without_comments() -> Iterator[str]:
        for line in chain(head.taken, lines):
            if line == title:
                line = ""
            elif ("#" in line or "//" in line) and COMMENT.match(line):
                comments.append(line.strip())
                line = ""
            yield line

    rows = reader(without_comments(), head.separator, strict=True)
    blocks, pending, numbers = [], list[str](), array("q")
    above = last = len(head.above)
    try:
        for row in rows:
            first, last = last + 1, above + rows.line_num
            if last > first and _swallows_a_point(row):
                raise _stray_quote(first)
            if len(row) != width or not row[0]:
                if not any(map(str.strip, row)):
                    continue
                if is_count(row):
                    counted.append(row)
                    continue
                row = _cut_to(width, row, first)
            pending += row
            numbers.append(first)
            if len(pending) >= _CELLS_AT_ONCE:
                blocks.append(np.array(pending, "T"))
                pending.clear()
    except csv.Error:
        raise _stray_quote(last + 1) from None
    if counted and (claimed := sum(int(row[0]) for row in counted)) != len(numbers):
        raise wrong_count(claimed, len(numbers))
    text = np.concatenate([*blocks, np.array(pending, "T")]).reshape(-1, width)
    return Cells(text, numbers, comments)


def _cut_to(width: int, row: list[str], number: int) -> list[str]:
    if len(row) < width or any(map(str.strip, row[width:])):
        raise Fault(
            f"line {number} has {len(row)} values instead of {width}. Correct it, put text that "
            "holds a separator in quotes, or start the line with # if it is no point."
        )
    return row[:width]


def _stray_quote(number: int) -> Fault:
    return Fault(f"line {number} has a quotation mark out of place, or is overlong. Correct it.")


def _swallows_a_point(row: list[str]) -> bool:
    """Quoted text may hold a line break, but two stray quotes would hide the points between."""
    return any(separator_of(line) for cell in row for line in cell.split("\n")[1:])
