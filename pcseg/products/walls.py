"""Straight walls along traced rings, turned to the building's axes where they nearly follow them.

A wall is a stretch with one more column: its heading in the frame of those axes, of length 1.
"""

import cmath
import math

import numpy as np

from pcseg.products.stretches import CHORD, FIRST, LENGTH, SECOND, START, copy, join, straighten
from pcseg_plugins.cpu.jit import exact_kernel

_HEADING = START + 1
_SNAP = 3.0  # times a corner's worth, which turning a wall to an axis may add to its misfit
_SLIGHT = math.radians(2)  # a turn that any wall may take
# Times the cube root of that worth: a wall that is only a nick, and the move of a traced corner.
_SHORT, _FARTHEST = 3.0, 2.5


@exact_kernel
def walled_rings(
    traced: np.ndarray, starts: np.ndarray, buildings: np.ndarray, worth: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each new corner, and its ring. `starts` are of the rings, and `buildings` among the rings."""
    corners, rings = np.empty(2 * len(traced), np.complex128), np.empty(2 * len(traced), np.int64)
    count = 0
    for building in range(len(buildings) - 1):
        first, end = buildings[building], buildings[building + 1]
        walls = np.empty((starts[end] - starts[first], _HEADING + 1), np.complex128)
        origin, ends = traced[starts[first]], np.zeros(end - first + 1, np.int64)
        for n in range(end - first):
            ring = traced[starts[first + n] : starts[first + n + 1]]
            ends[n + 1] = ends[n] + straighten(ring, origin, worth, walls[ends[n] :])
        axis = _axis(walls[: ends[-1]])
        for n in range(end - first):
            own = _snapped(walls[ends[n] : ends[n + 1]], axis, worth)
            added = _meet(own, _FARTHEST * worth ** (1 / 3), corners[count:])
            for row in range(count, count + added):
                corners[row], rings[row] = corners[row] * axis + origin, first + n
            count += added
    return corners[:count], rings[:count]


@exact_kernel
def _spread(wall: np.ndarray) -> complex:
    """Its phase is twice the heading of the line that fits best."""
    return wall[SECOND] - wall[FIRST] * wall[FIRST] / wall[LENGTH].real


@exact_kernel
def _axis(walls: np.ndarray) -> complex:
    """The heading, or one at right angles to it, that the long walls share."""
    votes = np.zeros(36, np.complex128)  # by 2.5 degrees
    for row in range(len(walls)):
        turn = cmath.phase(_spread(walls[row])) * 2
        for near in range(-2, 3):
            slot = (round(turn / (2 * math.pi) * 36) + near) % 36
            votes[slot] += cmath.rect(abs(walls[row, CHORD]) ** 2, turn)
    best = 0j
    for vote in votes:
        best = vote if abs(vote) > abs(best) else best
    return cmath.rect(1.0, cmath.phase(best) / 4)


@exact_kernel
def _snapped(walls: np.ndarray, axis: complex, worth: float) -> np.ndarray:
    """In the axis's frame. Walls that are nearly in one line become one."""
    for row in range(len(walls)):
        wall = walls[row]
        spread = _spread(wall) / axis**2
        for column in FIRST, CHORD, START:
            wall[column] /= axis
        heading = cmath.rect(1.0, cmath.phase(spread) / 2)
        heading = heading if (heading * wall[CHORD].conjugate()).real >= 0 else -heading
        square = (1 + 0j, 1j, -1 + 0j, -1j)[round(cmath.phase(heading) / (math.pi / 2)) % 4]
        turn = abs((heading / square).imag)
        is_near = turn < _SLIGHT or abs(spread) * turn**2 < _SNAP * worth
        wall[_HEADING] = square if is_near else heading
    row = 0
    while row < len(walls) and len(walls) > 4:
        one, other = (row + 1) % len(walls), (row + 2) % len(walls)
        is_short = abs(walls[one, CHORD]) < _SHORT * worth ** (1 / 3) and len(walls) > 5
        if _are_in_line(walls[row], walls[one], worth):
            join(walls, row, one)
        elif not (is_short and _are_in_line(walls[row], walls[other], worth)):
            row += 1
            continue
        for later in range(one, len(walls) - 1):
            copy(walls, later, later + 1)
        walls, row = walls[:-1], max(row - 2, 0)
    return walls


@exact_kernel
def _are_in_line(one: np.ndarray, other: np.ndarray, worth: float) -> bool:
    step = ((_middle(other) - _middle(one)) / one[_HEADING]).imag
    misfit = step**2 / (1 / one[LENGTH].real + 1 / other[LENGTH].real)
    return one[_HEADING] == other[_HEADING] and min(misfit, abs(2 * step) ** 3) < worth


@exact_kernel
def _meet(walls: np.ndarray, farthest: float, corners: np.ndarray) -> int:
    """Walls meet where they cross. If that is far off, a short one steps between them."""
    count = 0
    for row in range(len(walls)):
        before, wall = walls[row - 1], walls[row]
        turn = (before[_HEADING] / wall[_HEADING]).imag
        along = ((_middle(wall) - _middle(before)) / wall[_HEADING]).imag / turn
        crossing = _middle(before) + before[_HEADING] * along
        if abs(crossing - wall[START]) < farthest:
            corners[count], count = crossing, count + 1
            continue
        for own in before, wall:
            along = ((wall[START] - _middle(own)) / own[_HEADING]).real
            corners[count], count = _middle(own) + own[_HEADING] * along, count + 1
    return count


@exact_kernel
def _middle(wall: np.ndarray) -> complex:
    return wall[FIRST] / wall[LENGTH].real
