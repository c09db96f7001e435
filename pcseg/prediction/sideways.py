"""Does a landscape lie on its side?

Its outline alone cannot tell it from a cliff or a narrow strip of forest. What stands on it can.
"""

from typing import NamedTuple

import numpy as np

from pcseg.io.crs.axes import AXES, Axis

_LEAST_SPAN = 20  # metres, along both sides of the supposed ground
_POINTS_PER_CELL = (20, 60, 180)  # cells of several sizes, for things of several sizes
_FINEST_CELL = 2  # metres
_LOWEST_THING = 2.5  # metres
_FEWEST_CELLS = 20  # that must show a sign


class Side(NamedTuple):
    axis: Axis  # that would be up
    plainly: bool


def side_of(xyz: np.ndarray) -> Side | None:
    xyz = xyz[np.isfinite(xyz).all(axis=1)]
    if not len(xyz):
        return None
    low, high = np.quantile(xyz, [0.02, 0.98], axis=0, method="nearest")
    spans = high - low
    up = int(spans[:2].argmin())
    across = [1 - up, 2]
    if spans[across].min() < max(_LEAST_SPAN, spans[up]):
        return None
    inside = (xyz >= low) & (xyz <= high)
    if _has_a_floor(xyz[inside[:, :2].all(axis=1)] - low):
        return None
    turned = (xyz[inside[:, across].all(axis=1)] - low)[:, [*across, up]]
    sizes = [_cell_size(turned, points) for points in _POINTS_PER_CELL]
    [middle] = _surfaces(turned, sizes[0], [0.5])
    # Seen from the side, a corridor up a hill is a mere line, and so is a scan with far noise.
    breadth = np.isfinite(middle).sum() * sizes[0] ** 2 / spans[across[0]]
    if breadth < spans[up]:
        return None
    if _has_blocks(middle, sizes[0]) or any(_has_crowns(turned, size) for size in sizes):
        return Side(AXES[up], plainly=True)
    return Side(AXES[up], plainly=False) if breadth > 2 * max(spans[up], sizes[0]) else None


def _has_a_floor(points: np.ndarray) -> bool:
    """As a street has, however tall its houses."""
    lowest, low = _surfaces(points, _cell_size(points, _POINTS_PER_CELL[0]), [0.05, 0.25])
    return 2 * np.sum(low - lowest < 0.5) > np.isfinite(low).sum()


def _has_blocks(surface: np.ndarray, size: float) -> bool:
    """Level land with walls that run both ways. Rock is not level, and its ledges run one way."""
    surface = _without_rims(surface)
    steps = np.abs([np.diff(surface, axis=0)[:, 1:], np.diff(surface, axis=1)[1:]])
    known = np.isfinite(steps).all(axis=0).sum()
    level = (steps < 0.05 * size).all(axis=0).sum()
    walls = (_bends(surface) > _LOWEST_THING + size / 5).sum(axis=(1, 2)).min()
    return bool(level > 0.2 * known and walls >= max(_FEWEST_CELLS, 0.04 * known))


def _has_crowns(points: np.ndarray, size: float) -> bool:
    """Land under trees is smooth from below and rough from above. Rock is alike from both sides."""
    bottom, top = map(_without_rims, _surfaces(points, size, [0.08, 0.92]))
    below, above = _bends(bottom).max(axis=0), _bends(top).max(axis=0)
    known = np.isfinite(below)
    tall = known & ((top - bottom)[1:-1, 1:-1] > _LOWEST_THING)
    if tall.sum() < max(_FEWEST_CELLS, 0.08 * known.sum()):
        return False
    return bool(np.median(above[tall]) > max(2.5 * np.median(below[tall]), 1))


def _cell_size(points: np.ndarray, per_cell: int) -> float:
    sides = points[:, :2].max(axis=0, initial=0)
    return max(_FINEST_CELL, np.sqrt(sides.prod() * per_cell / max(len(points), 1)), *sides / 1000)


def _surfaces(points: np.ndarray, size: float, quantiles: list[float]) -> list[np.ndarray]:
    """Of the third column, in square cells of the other two. NaN where there are few points."""
    cells = (points[:, :2] // size).astype(int)
    shape = cells.max(axis=0, initial=0) + 1
    keys = cells[:, 0] * shape[1] + cells[:, 1]
    heights = np.append(points[np.lexsort((points[:, 2], keys)), 2], np.nan)
    counts = np.bincount(keys, minlength=shape.prod())
    places = (counts.cumsum() - counts + np.round((counts - 1) * q).astype(int) for q in quantiles)
    return [heights[np.where(counts >= 5, place, -1)].reshape(shape) for place in places]


def _without_rims(surface: np.ndarray) -> np.ndarray:
    """There a cliff has its foot and its brow."""
    rim = surface.shape[1] // 10
    return surface[:, rim : surface.shape[1] - rim]


def _bends(surface: np.ndarray) -> np.ndarray:
    """The second differences of the inner cells, along each axis."""
    return np.abs([np.diff(surface, 2, axis=0)[:, 1:-1], np.diff(surface, 2, axis=1)[1:-1]])
