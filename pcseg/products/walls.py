"""Straight walls along traced rings, turned to the building's axes where they nearly follow them.

Places are complex numbers. A wall is a row of its middle, its heading (of length 1), its length
and the place on the ring where it starts.
"""

import cmath
import math

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel

_MIDDLE, _HEADING, _LENGTH, _START = range(4)
_SNAP = math.radians(12)


@exact_kernel
def walled_rings(
    traced: np.ndarray,
    traced_starts: np.ndarray,
    plain: np.ndarray,
    starts: np.ndarray,
    buildings: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each new corner, and its ring. `plain` has the corners that simplifying left of each ring.

    `buildings` says where each one's rings begin.
    """
    room = 2 * len(plain) + 4 * len(starts)
    corners, rings, count = np.empty(room, np.complex128), np.empty(room, np.int64), 0
    walls = np.zeros((len(plain), 4), np.complex128)
    for building in range(len(buildings) - 1):
        first, end = buildings[building], buildings[building + 1]
        for n in range(first, end):
            ring = traced[traced_starts[n] : traced_starts[n + 1] - 1]
            _fit(ring, plain[starts[n] : starts[n + 1]], walls[starts[n] : starts[n + 1]])
        axis = _axis(walls[starts[first] : starts[end]])
        for n in range(first, end):
            own = walls[starts[n] : starts[n + 1]][:-1]
            if len(own) > 3 or (len(own) == 3 and own[0, _LENGTH].real > 6 * tolerance):
                added = _join(_snap(own, axis, tolerance), tolerance, corners[count:])
            else:
                added = _box(traced[traced_starts[n] : traced_starts[n + 1]], axis, corners[count:])
            for row in range(count, count + added):
                corners[row], rings[row] = corners[row] * axis, n
            count += added
    return corners[:count], rings[:count]


@exact_kernel
def _fit(ring: np.ndarray, corners: np.ndarray, walls: np.ndarray) -> None:
    """The line that best fits the ring between each corner and the next."""
    at = 0
    while len(corners) and ring[at] != corners[0]:
        at += 1
    for number in range(len(corners) - 1):
        start, chord = corners[number], corners[number + 1] - corners[number]
        total, first, second = 0.0, 0j, 0j
        while ring[at] != corners[number + 1]:
            step = ring[(at + 1) % len(ring)] - ring[at]
            middle, at, length = ring[at] + step / 2 - start, (at + 1) % len(ring), abs(step)
            total, first = total + length, first + length * middle
            second += length * (middle * middle + step * step / 12)
        if total:
            heading = cmath.rect(1.0, cmath.phase(second - first * first / total) / 2)
            walls[number, _HEADING] = heading if (heading / chord).real >= 0 else -heading
            walls[number, _MIDDLE], walls[number, _LENGTH] = start + first / total, abs(chord)
            walls[number, _START] = start


@exact_kernel
def _axis(walls: np.ndarray) -> complex:
    """The heading, or one at right angles to it, that the long walls share."""
    votes = np.zeros(36, np.complex128)  # by 2.5 degrees
    for row in range(len(walls)):
        turn = cmath.phase(walls[row, _HEADING]) * 4
        for near in range(-2, 3):
            slot = (round(turn / (2 * math.pi) * 36) + near) % 36
            votes[slot] += cmath.rect(walls[row, _LENGTH].real ** 2, turn)
    best = 0j
    for vote in votes:
        best = vote if abs(vote) > abs(best) else best
    return cmath.rect(1.0, cmath.phase(best) / 4)


@exact_kernel
def _snap(walls: np.ndarray, axis: complex, tolerance: float) -> np.ndarray:
    """In the axis's frame. Walls in one line become one, and cut corners are made whole."""
    for row in range(len(walls)):
        for column in _MIDDLE, _HEADING, _START:
            walls[row, column] /= axis
        heading = walls[row, _HEADING]
        square = (1 + 0j, 1j, -1 + 0j, -1j)[round(cmath.phase(heading) / (math.pi / 2)) % 4]
        turn = abs(cmath.phase(heading / square))
        if turn * walls[row, _LENGTH].real < 2 * tolerance * (1 + (turn < _SNAP)):
            walls[row, _HEADING] = square
    row = 0
    while row < len(walls) and len(walls) > 4:
        before, wall, after = walls[row - 1], walls[row], walls[(row + 1) % len(walls)]
        apart, heading = wall[_MIDDLE] - before[_MIDDLE], wall[_HEADING]
        if heading == before[_HEADING] and abs((apart / heading).imag) < tolerance:
            before[_LENGTH] += wall[_LENGTH]
            before[_MIDDLE] += apart * wall[_LENGTH] / before[_LENGTH]
        elif not (  # points seldom fall in the very corner of a roof
            heading.real * heading.imag != 0
            and (before[_HEADING] / after[_HEADING]).real == 0
            and abs(_crossing(before, after) - wall[_MIDDLE]) < 1.5 * tolerance
        ):
            row += 1
            continue
        for later in range(row, len(walls) - 1):
            for column in range(4):
                walls[later, column] = walls[later + 1, column]
        walls = walls[:-1]
    return walls


@exact_kernel
def _join(walls: np.ndarray, tolerance: float, corners: np.ndarray) -> int:
    """Walls meet where they cross. If that is far off, a short one steps between them."""
    count = 0
    for row in range(len(walls)):
        before, wall = walls[row - 1], walls[row]
        is_turn = abs((wall[_HEADING] / before[_HEADING]).imag) > 1e-6
        if is_turn and abs(_crossing(before, wall) - wall[_START]) < 4 * tolerance:
            corners[count], count = _crossing(before, wall), count + 1
            continue
        for own in before, wall:
            along = ((wall[_START] - own[_MIDDLE]) / own[_HEADING]).real
            corners[count], count = own[_MIDDLE] + own[_HEADING] * along, count + 1
    return count


@exact_kernel
def _crossing(one: np.ndarray, other: np.ndarray) -> complex:
    apart = ((other[_MIDDLE] - one[_MIDDLE]) / other[_HEADING]).imag
    return one[_MIDDLE] + one[_HEADING] * apart / (one[_HEADING] / other[_HEADING]).imag


@exact_kernel
def _box(ring: np.ndarray, axis: complex, corners: np.ndarray) -> int:
    """For a ring too small to show walls: a rectangle of its area, along the axis."""
    left = bottom = math.inf
    right = top = -math.inf
    area = 0.0
    for row in range(1, len(ring)):
        place = ring[row] / axis
        left, right = min(left, place.real), max(right, place.real)
        bottom, top = min(bottom, place.imag), max(top, place.imag)
        area += ring[row].real * (ring[row].imag - ring[row - 1].imag)
    middle, size = complex(left + right, bottom + top) / 2, complex(right - left, top - bottom)
    half = size / 2 * math.sqrt(abs(area) / (size.real * size.imag))
    corners[0], corners[1] = middle + half, middle - half.conjugate()
    corners[2], corners[3] = middle - half, middle + half.conjugate()
    return 4
