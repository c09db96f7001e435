"""Title lines, such as "//ID Easting Northing Z [m]"."""

import re

from pcseg.core.fields import plain_name
from pcseg.io.converted.text.lines import BLANKS, COMMENT, split
from pcseg.io.crs.reference import METRE, unit_named

_OTHER_NAMES = {
    "x": {"e", "east", "easting", "lon", "long", "longitude"},
    "y": {"n", "north", "northing", "lat", "latitude"},
    "z": {"h", "height", "elev", "elevation", "alt", "altitude"},
}
_WITH_UNIT = re.compile(r"(.+?)[\s_(\[]+(.+?)[)\]]?")


def cells_of(title: str) -> list[str]:
    title = re.sub(r"^\s*(#+|//) *(\w+: +)?", "", title)
    if separator := next((mark for mark in ";\t|," if mark in title.strip()), None):
        return split(title, separator)
    return split(re.sub(r" +(?=[(\[])", "", title), BLANKS)  # a unit belongs to the name before it


def title_among(lines: list[str]) -> int | None:
    """The place of the last line that names two coordinates or more. A comment comes second."""
    places = [
        n for n, line in enumerate(lines) if len({*map(axis_of, cells_of(line))} - {None}) > 1
    ]
    return max(places, key=lambda place: (not COMMENT.match(lines[place]), place), default=None)


def axis_of(cell: str) -> str | None:
    name = _name_and_unit(cell)[0]
    return next((a for a, others in _OTHER_NAMES.items() if name == a or name in others), None)


def axis_places(cells: list[str]) -> list[int] | None:
    """Those of x, y and z, if each is named once. Their own names outrank the others."""
    names = [_name_and_unit(cell)[0] for cell in cells]
    # As a pair, for the N of "N X Z H" is no northing.
    own = {"x": "x" in names or "y" in names, "z": "z" in names}
    places = []
    for axis, others in _OTHER_NAMES.items():
        spellings = {axis} if own["z" if axis == "z" else "x"] else others
        if len(found := [place for place, name in enumerate(names) if name in spellings]) != 1:
            return None
        places += found
    return places


def stated_unit(lines: list[str]) -> str:
    """Any but metres that the title, or a row below it, gives for a coordinate."""
    if (place := title_among(lines)) is None:
        return ""
    title, *rows = map(cells_of, lines[place:])
    axes = axis_places(title) or []
    stated = [_name_and_unit(title[axis])[1] for axis in axes]
    stated += [row[axis] for row in rows for axis in axes if axis < len(row)]
    return next((unit.name for unit in map(unit_named, stated) if unit and unit != METRE), "")


def _name_and_unit(cell: str) -> tuple[str, str]:
    if (match := _WITH_UNIT.fullmatch(cell[:100])) and unit_named(match[2]):
        return plain_name(match[1]), match[2]
    return plain_name(cell), ""
