"""Estimates of the terrain, by morphological opening of the raster of lowest points.

A pixel's estimates depend only on the pixels within `REACH`, so tiles do not show in them.
"""

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel

_RADII = (1, 2, 3, 5, 8, 12, 18, 27, 40)  # pixels
_KEPT_RADII = (2, 5, 12)
_PIT_RADIUS = 8

SURFACES = len(_KEPT_RADII) + 2
REACH = 2 * _RADII[-1] + _PIT_RADIUS


def surfaces(floor: np.ndarray, pixel_size: float) -> list[np.ndarray]:
    """The floor, its openings at three sizes, and a progressive opening up to 81 pixels.

    Pixels with no estimate are not finite.
    """
    floor = _without_pits(floor, np.float32(pixel_size))
    empty = np.isinf(floor)
    kept = []
    eroded = terrain = previous = floor
    for radius, last_radius in zip(_RADII, (0, *_RADII), strict=False):
        eroded = _slide(np.minimum, eroded, radius - last_radius)
        # A window centred on no data could cover just a roof at the survey's edge.
        opened = _slide(np.maximum, np.where(empty, -np.inf, eroded), radius)
        # A hill sinks little by little as the window grows; an object drops all at once.
        step = pixel_size * (0.3 + 0.2 * (radius - last_radius))
        terrain = np.where((previous > opened + step) | np.isinf(terrain), opened, terrain)
        previous = opened
        if radius in _KEPT_RADII:
            kept.append(opened)
    return [np.where(empty, kept[0], floor), *kept, terrain]


def _slide(extreme: np.ufunc, image: np.ndarray, radius: int) -> np.ndarray:
    """The minimum or maximum over a square window, which doubles in width at each pass."""
    rows, columns = image.shape
    padded = np.full(
        (rows + 2 * radius + 1, columns + 2 * radius),
        np.inf if extreme is np.minimum else -np.inf,
        np.float32,
    )
    padded[radius : radius + rows, radius : radius + columns] = image
    flat, width = padded.reshape(-1), padded.shape[1]
    for stride in (width, 1):
        covered = 1
        while covered <= 2 * radius:
            shift = min(covered, 2 * radius + 1 - covered)
            flat = extreme(flat[: -shift * stride], flat[shift * stride :])
            covered += shift
    return flat[: rows * width].reshape(rows, width)[:, :columns]


@exact_kernel
def _without_pits(floor: np.ndarray, pixel_size: np.float32) -> np.ndarray:
    """Empty each pixel that fewer than two others nearby come down to: it holds a low stray."""
    result = np.full_like(floor, np.inf)
    rows, columns = floor.shape
    for x in range(rows):
        for y in range(columns):
            if floor[x, y] == np.inf:
                continue
            for radius in (1, 3, _PIT_RADIUS):
                limit, company = floor[x, y] + pixel_size * (0.7 + 0.3 * radius), -1
                for near_x in range(max(x - radius, 0), min(x + radius + 1, rows)):
                    for near_y in range(max(y - radius, 0), min(y + radius + 1, columns)):
                        company += floor[near_x, near_y] <= limit
                if company >= 2:
                    result[x, y] = floor[x, y]
                    break
    return result
