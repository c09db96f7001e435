"""Cutting a traced ring into the stretches that are nearly straight.

Places are complex numbers. A stretch is a row of integrals along it, which add when two are joined:
of 1, of the place, of its square and of its squared size. Then come its chord and its start.
"""

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel

LENGTH, FIRST, SECOND, SIZE, CHORD, START = range(6)

_PASSES = 10


@exact_kernel
def straighten(ring: np.ndarray, origin: complex, worth: float, stretches: np.ndarray) -> int:
    """Fills `stretches`, and gives their number, which is 4 at least.

    Neighbours are joined, the straightest first, unless that adds more than a corner's `worth` to
    the squared distances from their line.
    """
    count = len(ring) - 1
    for row in range(count):
        step = ring[row + 1] - ring[row]
        middle, length = ring[row] + step / 2 - origin, abs(step)
        stretches[row, LENGTH], stretches[row, FIRST] = length, length * middle
        stretches[row, SECOND] = length * (middle * middle + step * step / 12)
        stretches[row, SIZE] = length * (middle * middle.conjugate() + length * length / 12)
        stretches[row, CHORD], stretches[row, START] = step, ring[row] - origin
    for left in range(_PASSES, -2, -1):
        kept, least = 0, worth / 2.0 ** max(left, 0)
        for row in range(count):
            is_spare = kept > 0 and kept + count - row > 4
            if is_spare and _added(stretches, kept - 1, row) < least:
                join(stretches, kept - 1, row)
            else:
                copy(stretches, kept, row)
                kept += 1
        count = kept
        if count > 4 and _added(stretches, count - 1, 0) < least:
            join(stretches, count - 1, 0)
            copy(stretches, 0, count - 1)
            count -= 1
    return count


@exact_kernel
def join(stretches: np.ndarray, row: int, following: int) -> None:
    for column in range(START):
        stretches[row, column] += stretches[following, column]


@exact_kernel
def copy(stretches: np.ndarray, row: int, source: int) -> None:
    for column in range(stretches.shape[1]):
        stretches[row, column] = stretches[source, column]


@exact_kernel
def _misfit(length: complex, first: complex, second: complex, size: complex) -> float:
    """The integral of the squared distance from the line that fits best."""
    middle = first / length.real
    return ((size - first * middle.conjugate()).real - abs(second - first * middle)) / 2


@exact_kernel
def _added(rows: np.ndarray, a: int, b: int) -> float:
    """Infinite where the ring turns back: the two sides of a narrow wing fit one line too."""
    if (rows[a, CHORD] * rows[b, CHORD].conjugate()).real < -0.5 * abs(
        rows[a, CHORD] * rows[b, CHORD]
    ):
        return np.inf
    one = rows[a, LENGTH], rows[a, FIRST], rows[a, SECOND], rows[a, SIZE]
    other = rows[b, LENGTH], rows[b, FIRST], rows[b, SECOND], rows[b, SIZE]
    both = one[0] + other[0], one[1] + other[1], one[2] + other[2], one[3] + other[3]
    return _misfit(*both) - _misfit(*one) - _misfit(*other)
