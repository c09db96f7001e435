"""Whether two files see the same ground at different heights.

Two epochs do, or two vertical datums. As context, the lower would bury the upper one's ground.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from pcseg.core.parallel import map_ahead
from pcseg.core.spill import Spill, Spilled
from pcseg.scene.part import Part
from pcseg.scene.scene import Scene
from pcseg.survey.neighbours import gaps

# In metres: the side of the squares that are compared, the least step and its widest scatter.
# Small squares find a slight step where files overlap. Large ones reach across a cut.
_SCALES = (0.25, 0.1, 0.2), (12, 15, 5)
_SHORTEST_ROW = 40  # metres that the shared squares must fill, side by side
_MOST_AREA = 200_000  # m2; beyond this, the squares are a sample


def steps_between_files(
    own: Sequence[Path],
    parts: Mapping[Path, Sequence[Part]],
    bounds: Mapping[Path, np.ndarray],
    grid_size: float,
    spill: Spill,
    threads: int | None,
) -> dict[Path, dict[Path, float]]:
    """For each file, those that disagree with it, and how far above it they lie."""
    paths, steps = list(parts), {path: dict[Path, float]() for path in parts}
    if len(paths) < 2:
        return steps

    def lowest_points(path: Path) -> Spilled:
        clouds = (part.placed() for part in parts[path])
        xyz = [cloud.xyz[Scene(cloud, grid_size).is_lowest] for cloud in clouds]
        return spill.put(np.concatenate([np.empty((0, 3)), *xyz]).T.copy())

    lowest = dict(zip(paths, map_ahead(lowest_points, paths, threads), strict=True))
    table = np.array([bounds[path] for path in paths])
    for number, path in enumerate(own):  # which come first among the parts
        later = np.flatnonzero(gaps(bounds[path], table) <= _SCALES[-1][0])
        for other in (paths[n] for n in later if n > number):
            pair = np.stack([bounds[path], bounds[other]])
            if step := _step_between(lowest[path](), lowest[other](), pair, grid_size):
                steps[path][other], steps[other][path] = step, -step
    return steps


def level_scenes(
    own: Sequence[Path],
    parts: Mapping[Path, Sequence[Part]],
    steps: Mapping[Path, Mapping[Path, float]],
) -> Iterator[tuple[list[Path], list[Part], list[Part]]]:
    """Each set of files that agree, with their parts and those of their context."""
    for paths in level_sets(own, steps):
        left_out = {*paths, *(other for path in paths for other in steps[path])}
        context = [part for path in parts if path not in left_out for part in parts[path]]
        yield paths, [part for path in paths for part in parts[path]], context


def level_sets(
    paths: Sequence[Path], steps: Mapping[Path, Mapping[Path, float]]
) -> list[list[Path]]:
    """Files that agree with each other: those of the lower epoch, the upper one, and neither."""
    sets: list[tuple[set[bool], list[Path]]] = []
    for path in paths:
        sides = {step > 0 for step in steps[path].values()}
        for their_sides, members in sets:
            if their_sides == sides and not steps[path].keys() & members:
                members.append(path)
                break
        else:
            sets.append((sides, [path]))
    return [members for _, members in sets]


def _step_between(
    own: np.ndarray, other: np.ndarray, bounds: np.ndarray, grid_size: float
) -> float:
    """How far the other file lies above this one, or 0 if they agree. `bounds` are of both."""
    for side, least, scatter in _SCALES:
        side = max(side, grid_size / 2)  # or the lowest points of two files would seldom share one
        low, high = bounds[:, :2].max(axis=0), bounds[:, 2:].min(axis=0)
        low, high = low - side / 2, high + side / 2  # so that a row of squares straddles a cut
        if (low > high).any() or ((high - low) // side + 1).prod() * side < _SHORTEST_ROW:
            continue
        (squares, floors), (theirs, their_floors) = (
            _floors(points, low, high, side) for points in (own, other)
        )
        _, here, there = np.intersect1d(squares, theirs, assume_unique=True, return_indices=True)
        if len(here) * side >= _SHORTEST_ROW:
            steps = their_floors[there] - floors[here]
            step = float(np.median(steps))
            if abs(step) > least and np.median(np.abs(steps - step)) < scatter:
                return step
    return 0


def _floors(
    points: np.ndarray, low: np.ndarray, high: np.ndarray, side: float
) -> tuple[np.ndarray, np.ndarray]:
    """The occupied squares of a rectangle, and the lowest z in each."""
    x, y, _ = points
    points = points[:, (x >= low[0]) & (x <= high[0]) & (y >= low[1]) & (y <= high[1])]
    x, y = ((points[:2] - low[:, None]) / side).astype(np.int64)
    sampled = (x + y) % (int((high - low).prod() / _MOST_AREA) + 1) == 0
    distinct, which = np.unique((x << 32 | y)[sampled], return_inverse=True)
    floors = np.full(len(distinct), np.inf)
    np.minimum.at(floors, which, points[2, sampled])
    return distinct, floors
