"""Estimates of the terrain, by morphological opening of the raster of lowest points.

A pixel's estimates depend only on the pixels within a fixed reach, so tiles do not show in them.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel

_RADII = (1, 2, 3, 5, 7, 9, 12)  # pixels
_KEPT_RADII = (2, 5, 12)
_PIT_RADIUS = 8
# Wide buildings are found on a coarser raster, where large windows cost little.
_POOLING = 4
_POOLED_RADII = range(2, 21)

SURFACES = len(_KEPT_RADII) + 2
NEAR_REACH = 2 * _RADII[-1]


def surfaces(floor: np.ndarray, pixel_size: float, near: tuple[slice, slice]) -> list[np.ndarray]:
    """Over `floor[near]`: the floor, its openings at three sizes, and the floor without objects.

    Pixels with no estimate are not finite.
    """
    floor = without_pits(floor, np.float32(pixel_size), 2)
    wide_footing = _wide_footing(floor, pixel_size)[near]
    floor = np.ascontiguousarray(floor[near])
    terrain, previous, last_radius, kept = floor, floor, 0, []
    for radius, opened in zip(_RADII, _openings(floor, _RADII), strict=True):
        dropped = previous > opened + pixel_size * _least_drop(radius - last_radius)
        terrain = np.where(dropped & (opened > -np.inf), opened, terrain)
        previous, last_radius = opened, radius
        if radius in _KEPT_RADII:
            kept.append(opened)
    terrain = np.where(np.isinf(terrain), opened, terrain)
    on_wide_object = terrain > wide_footing + pixel_size * _least_drop(_POOLING)
    floor = np.where(np.isinf(floor), kept[0], floor)
    return [floor, *kept, np.where(on_wide_object, wide_footing, terrain)]


def pooled(floor: np.ndarray, side: int) -> np.ndarray:
    lowest = np.minimum.reduce([floor[offset::side] for offset in range(side)])
    return np.minimum.reduce([lowest[:, offset::side] for offset in range(side)])


def _least_drop(growth: int) -> float:
    """As the window grows, a hillside sinks little by little, but an object drops by more."""
    return 0.6 + 0.5 * growth


def _wide_footing(floor: np.ndarray, pixel_size: float) -> np.ndarray:
    """The level on which each wide object stands, and infinity elsewhere."""
    # Strays that kept each other company would drag down every large window that holds them.
    coarse = without_pits(pooled(floor, _POOLING), np.float32(pixel_size), 6)
    openings = np.stack(list(_openings(coarse, _POOLED_RADII)))
    openings[np.isinf(openings)] = np.nan
    drops = -np.diff(openings, axis=0)
    # On a steep hill every drop is large, so one counts only if it stands out from the last.
    excess = drops[1:] - np.minimum(drops[:-1], pixel_size * _POOLING)
    height = drops[1:].sum(axis=0, where=excess > pixel_size * _least_drop(_POOLING))
    footing = np.where(height > 0, openings[1] - height, np.inf)
    # A roof's rim shares its pooled pixels with the ground beside it.
    return slide(np.minimum, footing, 1).repeat(_POOLING, axis=0).repeat(_POOLING, axis=1)


def _openings(floor: np.ndarray, radii: Sequence[int]) -> Iterator[np.ndarray]:
    # A window centred on no data could cover just a roof at the survey's edge.
    ceiling = np.where(np.isinf(floor), np.float32(-np.inf), np.float32(np.inf))
    eroded, last_radius = floor, 0
    for radius in radii:
        eroded, last_radius = slide(np.minimum, eroded, radius - last_radius), radius
        yield slide(np.maximum, np.minimum(eroded, ceiling), radius)


def slide(extreme: np.ufunc, image: np.ndarray, radius: int) -> np.ndarray:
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
def without_pits(floor: np.ndarray, pixel_size: np.float32, least_company: int) -> np.ndarray:
    """Empty each pixel that too few others nearby come down to: it holds a low stray."""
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
                if company >= least_company:
                    result[x, y] = floor[x, y]
                    break
    return result
