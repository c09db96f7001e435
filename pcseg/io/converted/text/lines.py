"""What a single line is: a comment, a count, or cells."""

import csv
import re
from collections.abc import Iterable
from typing import Any

from pcseg.io.faults import Fault

BLANKS = " "
_COMMA_AND_BLANK = ", "  # tells the cells apart where commas are the decimal marks too
_SEPARATORS = (";", "\t", "|", _COMMA_AND_BLANK, ",", BLANKS)
_DECIMAL_COMMAS = re.compile(r"\d,\d+, +-?\d+,\d")
_NUMBER = re.compile(r"[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
# A spreadsheet's #N/A or #DIV/0! stands for a value, and must not hide its point.
COMMENT = re.compile(r"\s*(//|#(?!N/A|[A-Z/0]+[!?]))")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def is_count(cells: list[str]) -> bool:
    """A run of points may start with its length."""
    return len(cells) == 1 and cells[0].strip().isdecimal() and len(cells[0]) < 30


def reader(lines: Iterable[str], separator: str, *, strict: bool = False) -> Any:
    if separator == BLANKS:
        lines = (line.replace("\t", " ").strip().rstrip(",;") + "\n" for line in lines)
    elif separator == _COMMA_AND_BLANK:
        lines, separator = (line.replace(_COMMA_AND_BLANK, "\t") for line in lines), "\t"
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def split(line: str, separator: str) -> list[str]:
    """The cells, without the empty ones at the end."""
    try:
        cells = [cell.strip() for cell in next(reader([line], separator))]
    except csv.Error:
        raise Fault("it has an overlong line. Put each point on a line of its own.") from None
    while cells and not cells[-1]:
        cells.pop()
    return cells


def separator_of(line: str) -> str | None:
    """The one that parts three numbers, if the line holds a point."""
    for separator in _SEPARATORS:
        possible = separator != _COMMA_AND_BLANK or _DECIMAL_COMMAS.search(line)
        if possible and sum(map(is_number, split(line, separator))) >= 3:
            return separator
    return None
