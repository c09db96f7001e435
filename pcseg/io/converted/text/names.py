"""What the columns are called: by --columns, by the title, or by the format's custom."""

import re

import numpy as np

from pcseg.core.fields import COLOURS
from pcseg.io.converted.text.head import Head
from pcseg.io.converted.text.lines import COMMENT, is_number
from pcseg.io.converted.text.titles import axis_of, axis_places, cells_of, title_among
from pcseg.io.faults import Fault

_PTS_NAMES = {4: ("intensity",), 6: COLOURS, 7: ("intensity", *COLOURS)}
_FEWEST_RISING = 10  # fewer values may rise by chance


def stated_names(head: Head, option: str | None) -> list[str] | None:
    if option is not None:
        return _names(option.split(","), f"--columns {option}", head)
    if (place := title_among(head.above)) is not None:
        cells = cells_of(title := head.above[place])
        in_order = [axis for axis in map(axis_of, cells) if axis] == [*"xyz"]
        is_remark = COMMENT.match(title) and in_order and not _fits(cells, head)
        if not is_remark:
            return _names(cells, f"its title {title.strip()[:200]!r}", head)
    _refuse_unknown_title(head)
    return None


def usual_names(head: Head, suffix: str) -> list[str]:
    width = max(len(head.example), 3)
    if width > 3 and (suffix not in (".xyz", ".pts") or not all(map(is_number, head.example[:3]))):
        raise _unclear(f"no title says which of its {width} columns are X, Y and Z", head)
    others = _PTS_NAMES.get(width) if suffix == ".pts" else None
    return [*"xyz", *(others or (f"column_{n}" for n in range(4, width + 1)))]


def check_first_column(columns: list[tuple[str, np.ndarray]], head: Head) -> None:
    """Custom puts X first, but many programs put a number or a time there."""
    first = columns[0][1][np.isfinite(columns[0][1])]
    if len(columns) > 3 and len(first):
        if (first == first.round()).all():
            raise _unclear("its first column has only whole numbers, so it may be an ID", head)
        if len(first) >= _FEWEST_RISING and (first[1:] >= first[:-1]).all():
            raise _unclear("its first column only rises, so it may be a time", head)


def _names(cells: list[str], source: str, head: Head) -> list[str]:
    if not _fits(cells, head):
        found = f"line {head.example_line} has {len(head.example)} values"
        raise _unclear(f"{source} names {len(cells)} columns, but {found}", head)
    if not (places := axis_places([cell.strip() for cell in cells])):
        raise _unclear(f"{source} does not say which columns are X, Y and Z", head)
    axes, names = dict(zip(places, "xyz", strict=True)), dict[str, None]()
    for place, cell in enumerate(cells):
        name = axes.get(place) or "_".join(re.findall(r"\w+", cell)) or f"column_{place + 1}"
        while name in names:
            name += f"_{place + 1}"
        names[name] = None
    return list(names)


def _fits(cells: list[str], head: Head) -> bool:
    return len(head.example) <= len(cells) <= head.room


def _refuse_unknown_title(head: Head) -> None:
    for line in [line for line in head.above if line.strip()][-2:]:
        cells = cells_of(line)
        if len(cells) == len(head.example) and not line.startswith("#"):
            cause = f"its title {line.strip()[:200]!r} does not say which columns are X, Y and Z"
            raise _unclear(cause, head)


def _unclear(cause: str, head: Head) -> Fault:
    fix = "Name every column with --columns, such as --columns id,x,y,z."
    if head.separator == "," and not any("." in cell for cell in head.example):
        fix += " If commas are its decimal marks too, export it with semicolons between the values."
    return Fault(f"{cause}. {fix}")
