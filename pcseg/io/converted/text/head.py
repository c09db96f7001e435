"""The top of a table: where its points start, and how their cells are separated."""

from collections.abc import Iterator
from typing import NamedTuple

from pcseg.io.converted.table import MAX_VALUES
from pcseg.io.converted.text.lines import (
    BLANKS,
    COMMENT,
    is_count,
    is_number,
    separator_of,
    split,
)
from pcseg.io.converted.text.titles import title_among
from pcseg.io.faults import Fault

_MOST_LINES = 10_000  # above the first point


class Head(NamedTuple):
    above: list[str]  # the lines above the points
    separator: str
    example: list[str]  # the cells of the first sound point
    example_line: int
    room: int  # how many cells that line has, with the empty ones at its end


def read_head(lines: Iterator[str]) -> Head:
    seen, separator = _up_to_a_point(lines)
    title = title_among(seen[:-1] if separator else seen)
    if not separator:
        below = seen if title is None else seen[title + 1 :]
        if any(line.strip() and not is_count([line]) for line in below):
            raise _no_point()
        return Head(seen, BLANKS, [], 0, MAX_VALUES)
    titled_in_tabs = title is not None and "\t" in seen[title]
    if separator == "\t" and not titled_in_tabs and all(map(is_number, seen[-1].split())):
        separator = BLANKS  # the tabs may only line the numbers up
    if len(example := split(seen[-1], separator)) > MAX_VALUES:
        raise Fault(f"a line holds over {MAX_VALUES} values. Put each point on a line of its own.")

    def is_point(line: str) -> bool:
        """A point with bad values must be refused, not taken for a remark."""
        cells = split(line.replace('"', ""), separator)  # one of them may be astray
        if COMMENT.match(line) or is_count(cells) or not any(map(str.isdigit, line)):
            return False
        mostly_numbers = 2 * sum(map(is_number, cells)) > len(cells)
        return title is not None or len(cells) == len(example) or mostly_numbers

    below_title = range(0 if title is None else title + 1, len(seen))
    start = next((place for place in below_title if is_point(seen[place])), len(seen) - 1)
    room = len(split(seen[-1].rstrip("\n") + separator + "end", separator)) - 1
    return Head(seen[:start], separator, example, len(seen), max(room, len(example)))


def _up_to_a_point(lines: Iterator[str]) -> tuple[list[str], str | None]:
    seen = []
    for line in lines:
        seen.append(line)
        if not COMMENT.match(line) and (separator := separator_of(line)):
            return seen, separator
        if len(seen) > _MOST_LINES:
            raise _no_point()
    return seen, None


def _no_point() -> Fault:
    return Fault(
        "no line holds a point. Save it as UTF-8 text with x, y and z on each line, "
        "as plain numbers with no thousands separators or units."
    )
