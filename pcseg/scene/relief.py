"""The fine shape of the ground: how far a point is above it on a slope, and how level it lies.

Grass stands centimetres above the ground, and water is level, and lower than all around it.
"""

import numpy as np

from pcseg.scene.blocks import GRID_OFFSET
from pcseg.scene.terrain import slide
from pcseg_plugins.cpu.jit import exact_kernel, fast_kernel, index

_LEVEL_RADIUS = 2  # pixels
_LOWEST_RADIUS = 8


def fill_relief(
    xyz: np.ndarray,
    rows: np.ndarray,
    pixels: np.ndarray,
    floor: np.ndarray,
    pixel_size: float,
    features: np.ndarray,
    column: int,
) -> None:
    """`rows` hold all the points of their `pixels`, which are places in `floor`."""
    highest = slide(np.maximum, np.where(np.isinf(floor), -floor, floor), _LEVEL_RADIUS)
    span = highest - slide(np.minimum, floor, _LEVEL_RADIUS)
    table = np.stack([*_slopes(floor), span, slide(np.minimum, floor, _LOWEST_RADIUS)], axis=-1)
    _fill(xyz, rows, pixels, table.reshape(-1, 4), pixel_size, features, column)


@exact_kernel
def _slopes(floor: np.ndarray) -> np.ndarray:
    """The gentler of the rises on a pixel's two sides, so that a wall is no slope."""
    slopes = np.zeros((2, *floor.shape), np.float32)
    for x in range(1, floor.shape[0] - 1):
        for y in range(1, floor.shape[1] - 1):
            for axis, (dx, dy) in enumerate(((1, 0), (0, 1))):
                behind, ahead = (
                    floor[x, y] - floor[x - dx, y - dy],
                    floor[x + dx, y + dy] - floor[x, y],
                )
                if 0 < behind * ahead < np.inf:
                    slopes[axis, x, y] = behind if abs(behind) < abs(ahead) else ahead
    return slopes


@fast_kernel
def _fill(
    xyz: np.ndarray,
    rows: np.ndarray,
    pixels: np.ndarray,
    table: np.ndarray,
    pixel_size: float,
    features: np.ndarray,
    column: int,
) -> None:
    """Each feature is half spent at a few centimetres, or decimetres."""
    levelled, lowest = np.empty(len(rows), np.float32), np.full(len(table), np.inf, np.float32)
    for i in range(len(rows)):
        row, pixel = rows[i], pixels[i]
        x, y = (xyz[row, 0] - GRID_OFFSET) / pixel_size, (xyz[row, 1] - GRID_OFFSET) / pixel_size
        rise = table[pixel, 0] * (x - np.floor(x)) + table[pixel, 1] * (y - np.floor(y))
        levelled[i] = xyz[row, 2] - table[pixel, 3] - rise
        lowest[pixel] = min(lowest[pixel], levelled[i])
    fine, coarse, two = np.float32(0.1 * pixel_size), np.float32(0.3 * pixel_size), np.float32(2)
    for i in range(len(rows)):
        pixel = pixels[i]
        above, span = levelled[i] - lowest[pixel], table[pixel, 2]
        raised = max(np.float32(xyz[rows[i], 2] - table[pixel, 3]), np.float32(0))
        features[i, index(column)] = two * above / (above + fine)
        features[i, index(column + 1)] = two * span / (span + fine)
        features[i, index(column + 2)] = two * raised / (raised + coarse)
