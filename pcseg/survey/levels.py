"""Whether two files see the same ground at different heights.

Two epochs do, or two vertical datums. As context, the lower would bury the upper one's ground.
"""

from collections.abc import Callable, Iterable

import numpy as np

from pcseg.cloud import Cloud

Lowest = Callable[[], Iterable[Cloud]]  # reads a file's lowest points

# In metres: the side of the squares that are compared, the least step and its widest scatter.
# Small squares find a slight step where files overlap. Large ones reach across a cut.
_SCALES = (0.25, 0.1, 0.2), (12, 15, 5)
_SHORTEST_ROW = 40  # metres that the shared squares must fill, side by side
_MOST_AREA = 200_000  # m2; beyond this, the squares are a sample


def step_between(own: Lowest, other: Lowest, bounds: np.ndarray) -> float:
    """How far the other file lies above this one, or 0 if they agree. `bounds` are of both."""
    for side, least, scatter in _SCALES:
        low, high = bounds[:, :2].max(axis=0), bounds[:, 2:].min(axis=0)
        low, high = low - side / 2, high + side / 2  # so that a row of squares straddles a cut
        if (low > high).any():
            continue
        (squares, floors), (theirs, their_floors) = (
            _floors(read(), low, high, side) for read in (own, other)
        )
        _, here, there = np.intersect1d(squares, theirs, assume_unique=True, return_indices=True)
        if len(here) * side >= _SHORTEST_ROW:
            steps = their_floors[there] - floors[here]
            step = float(np.median(steps))
            if abs(step) > least and np.median(np.abs(steps - step)) < scatter:
                return step
    return 0


def _floors(
    clouds: Iterable[Cloud], low: np.ndarray, high: np.ndarray, side: float
) -> tuple[np.ndarray, np.ndarray]:
    """The occupied squares of a rectangle, and the lowest z in each."""
    stride = int((high - low).prod() / _MOST_AREA) + 1
    squares, heights = [np.empty(0, np.int64)], [np.empty(0)]
    for cloud in clouds:
        x, y, _ = cloud.xyz.T
        xyz = cloud.xyz[(x >= low[0]) & (x <= high[0]) & (y >= low[1]) & (y <= high[1])]
        x, y = ((xyz[:, :2] - low) / side).astype(np.int64).T
        sampled = (x + y) % stride == 0
        squares.append((x << 32 | y)[sampled])
        heights.append(xyz[sampled, 2])
    distinct, which = np.unique(np.concatenate(squares), return_inverse=True)
    floors = np.full(len(distinct), np.inf)
    np.minimum.at(floors, which, np.concatenate(heights))
    return distinct, floors
