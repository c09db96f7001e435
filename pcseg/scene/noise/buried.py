"""Points under an even, unbroken surface, where no pulse can have gone: multipath, false matches.

The ground under a forest is safe, because the underside of a canopy is not even. A pit is safe
because nothing covers it, and a ditch or an alley because its own points form a surface.
"""

import numpy as np

from pcseg.scene.blocks import PIXELS_PER_BLOCK, Box
from pcseg.scene.scene import Scene
from pcseg.scene.terrain import slide
from pcseg_plugins.cpu.jit import exact_kernel, index, inlined

_DEPTH = 1.5  # metres
_EVENNESS = 0.25  # metres from a plane
_STRAY_SHARE = 0.04  # of a pixel's points, which may lie under its surface
_RANKS = 8
_RADIUS = 3  # pixels
_LEAST_PIXELS = 12
_LEAST_EVEN = 0.6  # of them
_LEAST_COMPANY = 4  # pixels at its depth, beyond the next ones, for a point to be on a surface
_ABUNDANT = 6  # pixels with noise, within the wide radius
_WIDE_RADIUS = 8  # pixels, to see past a roof


def buried_points(scene: Scene, rows: np.ndarray) -> np.ndarray:
    """Those of these rows that are buried."""
    if not len(rows):
        return rows
    box, z = Box.around(scene.positions), scene.cloud.xyz[:, 2]
    shape = (box.x1 - box.x0) * PIXELS_PER_BLOCK, (box.y1 - box.y0) * PIXELS_PER_BLOCK
    pixels = scene.pixels_in(box, rows)
    floor, surface, top = _profiles(z, rows, pixels, shape[0] * shape[1]).reshape(3, *shape)
    if not np.isfinite(limits := _limits(floor, surface, top)).any():
        return rows[:0]
    return rows[z.take(rows) < _spread(limits, surface).take(pixels)]


def _spread(limits: np.ndarray, surface: np.ndarray) -> np.ndarray:
    """Where noise abounds, it also lies under the trees and the roofs, which are not even."""
    found = np.isfinite(limits)
    x, y = np.nonzero(found)
    counts, lowest = np.zeros(limits.shape, np.int32), np.full(limits.shape, np.inf)
    _gather(x, y, limits[found], counts, lowest)
    lowest = np.minimum(lowest, slide(np.minimum, surface, 1) - _DEPTH)
    return np.where(counts >= _ABUNDANT, np.maximum(limits, lowest), limits)


@exact_kernel
def _gather(
    xs: np.ndarray, ys: np.ndarray, values: np.ndarray, counts: np.ndarray, lowest: np.ndarray
) -> None:
    for n in range(len(values)):
        x0, x1, y0, y1 = _window(counts, xs[n], ys[n], _WIDE_RADIUS)
        for i in range(x0, x1):
            for j in range(y0, y1):
                counts[i, j], lowest[i, j] = counts[i, j] + 1, min(lowest[i, j], values[n])


@exact_kernel
def _profiles(z: np.ndarray, rows: np.ndarray, pixels: np.ndarray, size: int) -> np.ndarray:
    """Each pixel's lowest point, its lowest but for strays, and its highest."""
    lowest, counts = np.full((size, _RANKS), np.inf, np.float32), np.zeros(size, np.int32)
    profiles = np.full((3, size), -np.inf, np.float32)
    for i in range(len(rows)):
        pixel, height = pixels[i], np.float32(z[rows[i]])
        counts[pixel] += 1
        profiles[2, pixel] = max(profiles[2, pixel], height)
        if height < lowest[pixel, _RANKS - 1]:
            for rank in range(_RANKS):
                held = lowest[pixel, rank]
                lowest[pixel, rank], height = min(held, height), max(held, height)
    for pixel in range(size):
        rank = index(min(counts[pixel] * _STRAY_SHARE + 0.5, _RANKS - 1))
        profiles[0, pixel], profiles[1, pixel] = lowest[pixel, 0], lowest[pixel, rank]
    return profiles


@exact_kernel
def _limits(floor: np.ndarray, surface: np.ndarray, top: np.ndarray) -> np.ndarray:
    """The height in each pixel below which points are buried."""
    limits, values = np.full(floor.shape, -np.inf), np.empty((2 * _RADIUS + 1) ** 2 + 1)
    for x in range(floor.shape[0]):
        for y in range(floor.shape[1]):
            if floor[x, y] == np.inf:
                continue
            x0, x1, y0, y1 = _window(floor, x, y, _RADIUS)
            seen, higher, limit = 0, 0, floor[x, y] + np.float32(_DEPTH)
            for i in range(index(x0), index(x1)):
                for j in range(index(y0), index(y1)):
                    seen += surface[i, j] < np.inf
                    higher += (limit < surface[i, j]) & (surface[i, j] < np.inf)
            if seen < _LEAST_PIXELS or 2 * higher < seen:
                continue
            level, along, across, evenness = _plane(surface[x0:x1, y0:y1], x - x0, y - y0, values)
            if evenness >= _LEAST_EVEN and _is_buried(
                floor, surface, top, x, y, level, along, across
            ):
                limits[x, y] = level - _DEPTH - (abs(along) + abs(across)) / 2
    return limits


@inlined
def _window(image: np.ndarray, x: int, y: int, radius: int) -> tuple[int, int, int, int]:
    rows, columns = image.shape
    return (
        max(x - radius, 0),
        min(x + radius + 1, rows),
        max(y - radius, 0),
        min(y + radius + 1, columns),
    )


@exact_kernel
def _plane(heights: np.ndarray, x: int, y: int, values: np.ndarray) -> tuple[float, ...]:
    """Its level at x and y, its two slopes, and the share of the pixels that lie on it."""
    along, across, count = _slope(heights, 1, 0, values), _slope(heights, 0, 1, values), 0
    for i in range(heights.shape[0]):
        for j in range(heights.shape[1]):
            values[count] = heights[i, j] - along * (i - x) - across * (j - y)
            count += heights[i, j] < np.inf
    level, even = _median(values, count), 0
    for value in values[:count]:
        even += abs(value - level) < _EVENNESS + min((abs(along) + abs(across)) / 4, 0.15)
    return level, along, across, even / count


@exact_kernel
def _is_buried(
    floor: np.ndarray,
    surface: np.ndarray,
    top: np.ndarray,
    x: int,
    y: int,
    level: float,
    along: float,
    across: float,
) -> bool:
    """Whether the plane covers this pixel's lowest point, which belongs to no surface itself."""
    z, slack = floor[x, y], 2 * _EVENNESS + (abs(along) + abs(across)) / 2
    company = as_low = 0
    x0, x1, y0, y1 = _window(floor, x, y, _WIDE_RADIUS)
    for i in range(x0, x1):
        for j in range(y0, y1):
            distance, tilt = max(abs(i - x), abs(j - y)), along * (i - x) + across * (j - y)
            if distance > _RADIUS:
                as_low += surface[i, j] - tilt < z + 2 * _EVENNESS
            elif distance > 1:
                company += min(abs(floor[i, j] - z), abs(floor[i, j] - tilt - z)) < _EVENNESS
            elif -np.inf < top[i, j] < level + tilt - slack and (distance or top[i, j] > z):
                return False  # open to the sky, and not just a lone point in its pixel
    return company < _LEAST_COMPANY and as_low < 4 * _LEAST_COMPANY


@exact_kernel
def _slope(heights: np.ndarray, dx: int, dy: int, values: np.ndarray) -> float:
    """The median rise from one pixel to the next."""
    count = 0
    for i in range(heights.shape[0] - dx):
        for j in range(heights.shape[1] - dy):
            values[count] = heights[i + dx, j + dy] - heights[i, j]
            count += abs(values[count]) < np.inf
    return _median(values, count) if count else 0.0


@exact_kernel
def _median(values: np.ndarray, count: int) -> float:
    """By counting, which compiles far sooner than a sort."""
    for value in values[:count]:
        lower = same = 0
        for other in values[:count]:
            lower, same = lower + (other < value), same + (other == value)
        if lower <= count // 2 < lower + same:
            return value
    return 0.0
