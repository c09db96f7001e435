"""From a staircase of pixels to straight walls, which are square where the building is."""

import cmath
from typing import NamedTuple

import numpy as np
import shapely

_SNAP = np.radians(12)  # a wall that is turned less from the building's axes follows them


class _Wall(NamedTuple):
    """Places are complex numbers, in a frame that is turned to the building's axes."""

    middle: complex
    heading: complex  # of length 1
    length: float
    start: complex  # on the traced outline

    @property
    def is_square(self) -> bool:
        return self.heading.real * self.heading.imag == 0


def squared(outline: shapely.Polygon, tolerance: float) -> shapely.Polygon:
    """A valid polygon that strays about `tolerance` from the outline at most."""
    plain = shapely.simplify(outline, tolerance)
    rings = [
        shapely.get_coordinates(shapely.get_rings(p), return_index=True) for p in (outline, plain)
    ]
    traced, corners = (np.split(xy @ [1, 1j], np.flatnonzero(np.diff(n)) + 1) for xy, n in rings)
    walls = [_fitted(ring, own) for ring, own in zip(traced, corners, strict=True)]
    axis = _axis([wall for ring in walls for wall in ring])
    shell, *holes = (
        np.array(_corners(_snapped(ring, axis, tolerance), tolerance)) * axis for ring in walls
    )
    if len(shell) < 3:
        return plain
    shell, *holes = (r.view(float).reshape(-1, 2) for r in (shell, *holes) if len(r) >= 3)
    shape = shapely.Polygon(shell, holes)
    if not shape.is_valid:  # two walls that nearly touched now cross
        parts = shapely.get_parts(
            shapely.make_valid(shape, method="structure", keep_collapsed=False)
        )
        shape = max(parts, key=shapely.area, default=shapely.Polygon())
        return shape if shape.area > 0.98 * outline.area else plain
    return shape if abs(shape.area - outline.area) < 0.15 * outline.area else plain


def _fitted(ring: np.ndarray, corners: np.ndarray) -> list[_Wall]:
    """The line that best fits each stretch of the ring between two of its corners."""
    cuts = np.flatnonzero(np.isin(ring[:-1], corners))
    ring = np.roll(ring[:-1], -cuts[0])
    ring, cuts = np.append(ring, ring[0]), cuts - cuts[0]
    steps, middles = np.diff(ring), (ring[1:] + ring[:-1]) / 2
    lengths = np.abs(steps)
    moments = lengths * [np.ones(len(steps)), middles, middles**2 + steps**2 / 12]
    total, first, second = np.add.reduceat(moments, cuts, axis=1)
    chords = np.add.reduceat(steps, cuts)
    headings = np.exp(0.5j * np.angle(second - first**2 / total))
    headings *= np.where((headings / chords).real < 0, -1, 1)
    columns = first / total, headings, np.abs(chords), ring[cuts]
    return list(map(_Wall, *(column.tolist() for column in columns)))


def _axis(walls: list[_Wall]) -> complex:
    """The heading, or one at right angles to it, that the long walls share."""
    turns = np.array([wall.heading**4 for wall in walls])
    votes = turns * np.array([wall.length**2 for wall in walls])
    agree = np.abs(np.angle(turns / turns[np.argsort(-np.abs(votes))[:16], None])) < 2 * _SNAP
    return cmath.exp(0.25j * cmath.phase(max(agree @ votes, key=abs)))


def _snapped(ring: list[_Wall], axis: complex, tolerance: float) -> list[_Wall]:
    walls: list[_Wall] = []
    for middle, heading, length, start in ring:
        wall = _Wall(middle / axis, heading / axis, length, start / axis)
        square = 1j ** round(cmath.phase(wall.heading) / (np.pi / 2))
        turn = abs(cmath.phase(wall.heading / square))
        if turn * length < 2 * tolerance * (1 + (turn < _SNAP)):
            wall = wall._replace(heading=square)
        walls.append(wall)
    number = 0
    while number < len(walls) > 4:
        before, wall, after = (walls[(number + n) % len(walls)] for n in (-1, 0, 1))
        offset = ((wall.middle - before.middle) / wall.heading).imag
        if wall.heading == before.heading and abs(offset) < tolerance:
            length = before.length + wall.length
            middle = before.middle + (wall.middle - before.middle) * wall.length / length
            walls[number - 1] = before._replace(middle=middle, length=length)
        elif not (_is_cut_corner(before, wall, after, tolerance)):
            number += 1
            continue
        del walls[number]
    return walls


def _is_cut_corner(before: _Wall, wall: _Wall, after: _Wall, tolerance: float) -> bool:
    """Points seldom fall in the very corner of a roof."""
    if wall.is_square or (before.heading / after.heading).real or not before.is_square:
        return False
    return abs(_crossing(before, after) - wall.middle) < 1.5 * tolerance


def _corners(walls: list[_Wall], tolerance: float) -> list[complex]:
    """Walls meet where they cross. If that is far off, a short one steps between them."""
    corners = []
    for before, wall in zip([walls[-1], *walls], walls, strict=False):
        turn = (wall.heading / before.heading).imag
        if turn and abs((corner := _crossing(before, wall)) - wall.start) < 4 * tolerance:
            corners.append(corner)
        else:
            corners += [
                own.middle + own.heading * ((wall.start - own.middle) / own.heading).real
                for own in (before, wall)
            ]
    return corners


def _crossing(one: _Wall, other: _Wall) -> complex:
    along = ((other.middle - one.middle) / other.heading).imag / (one.heading / other.heading).imag
    return one.middle + one.heading * along
