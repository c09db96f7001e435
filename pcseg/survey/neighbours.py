"""Which files are parts of one scene, and lie close enough to be each other's context."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcseg.core.cloud import joined_bounds

_MOST_SHARED = 0.05  # of the smaller file's area; the bounds of adjoining tiles may just cross
# Of a group. Its points wait on disk together, and a stop loses it.
GROUP_POINTS = 50_000_000
_GROUP_FILES = 2000


class Placement(NamedTuple):
    frame: str  # what its coordinates mean; empty if it has no real CRS
    bounds: np.ndarray  # the least x and y, then the most, in metres
    points: int = 0


def gaps(bounds: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The distance to each of the other rectangles, along the axis on which it is greater."""
    return np.maximum(others[:, :2] - bounds[2:], bounds[:2] - others[:, 2:]).max(axis=1)


def enclosing(bounds: Sequence[np.ndarray]) -> np.ndarray:
    return joined_bounds(np.reshape(bounds, (-1, 2, 2))).ravel()


def find_neighbours(
    placements: Mapping[Path, Placement], margin: float, reach: float
) -> dict[Path, list[Path]]:
    """For each file, the others of its scene within `reach`."""
    paths = list(placements)
    bounds = np.array([placements[path].bounds for path in paths]).reshape(-1, 4)
    frames = np.array([placements[path].frame for path in paths])
    scenes = np.unique(frames, return_inverse=True)[1] + len(paths)
    scenes[frames == ""] = _scenes_without_crs(bounds[frames == ""], margin)
    neighbours = {}
    for number, path in enumerate(paths):
        near = (scenes == scenes[number]) & (gaps(bounds[number], bounds) <= reach)
        neighbours[path] = [paths[other] for other in np.flatnonzero(near) if other != number]
    return neighbours


def gather(
    placements: Mapping[Path, Placement], neighbours: Mapping[Path, list[Path]]
) -> Iterator[tuple[Path, ...]]:
    """Groups of neighbours to label as one, which costs no more than one file of their size."""
    left = dict.fromkeys(placements)
    while left:
        del left[first := next(iter(left))]
        scene = [first]
        for path in scene:
            for other in filter(left.__contains__, neighbours[path] if left else ()):
                del left[other]
                scene.append(other)
        yield from _halved(scene, placements)


def _halved(paths: list[Path], placements: Mapping[Path, Placement]) -> Iterator[tuple[Path, ...]]:
    points = sum(placements[path].points for path in paths)
    shares = math.ceil(max(points / GROUP_POINTS, len(paths) / _GROUP_FILES))
    if min(shares, len(paths)) <= 1:
        yield tuple(sorted(paths))
        return
    middles = np.array([placements[path].bounds.reshape(2, 2).mean(axis=0) for path in paths])
    order = middles[:, np.ptp(middles, axis=0).argmax()].argsort(kind="stable")
    for half in np.split(order, [max(1, len(paths) * (shares // 2) // shares)]):
        yield from _halved([paths[number] for number in half], placements)


def _scenes_without_crs(bounds: np.ndarray, margin: float) -> np.ndarray:
    """Files that adjoin are tiles of one scene, unless any of them overlap, as rooms do that each
    have their own origin. Each of those is a scene."""
    scenes, areas = np.full(len(bounds), -1), (bounds[:, 2:] - bounds[:, :2]).prod(axis=1)
    for first in range(len(bounds)):
        members, overlap = [first] * int(scenes[first] < 0), False
        scenes[members] = first
        for member in members:
            joining = np.flatnonzero((gaps(bounds[member], bounds) <= margin) & (scenes < 0))
            scenes[joining] = first
            members += joining.tolist()
            own = bounds[member]
            sides = np.minimum(own[2:], bounds[:, 2:]) - np.maximum(own[:2], bounds[:, :2])
            shared = sides.clip(0).prod(axis=1) > _MOST_SHARED * np.minimum(areas, areas[member])
            overlap |= shared.sum() > 1
        if overlap:
            scenes[members] = members
    return scenes
