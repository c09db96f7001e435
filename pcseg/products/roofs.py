"""Which fine pixels lie under a roof."""

import numpy as np

from pcseg.products.grid import Grid, shape_of
from pcseg.scene.blocks import Box
from pcseg_plugins.cpu.jit import exact_kernel, index

# In pixels, of which two make the spacing of the points.
_CLOSED = 5.0  # half the widest gap among a roof's points, unless the ground shows in it
_EAVES = 1.0  # beyond the outermost points
MARGIN = 2 * int(_CLOSED) + 2  # of an image, which is wrong this far from its edge

_GROUND_BIAS = 1.6  # of squared distances: a roof overhangs, so its edge lies near its last points
_SMALLEST_PIXEL = 0.15  # metres


def roof_grid(spacing: float) -> Grid:
    return Grid(*[max(spacing / 2, _SMALLEST_PIXEL)] * 2)


def roof_mask(roof: np.ndarray, ground: np.ndarray, grid: Grid, box: Box) -> np.ndarray:
    """The roof's points are closed into areas, less whatever is nearer to a point of the ground."""

    def distances(places: np.ndarray) -> np.ndarray:
        return _squared_distances(places, *shape_of(box), int(_CLOSED))

    to_roof = distances(roof[:, :2] / grid - box[:2])
    grown = to_roof <= _CLOSED**2
    border = np.zeros_like(grown)
    border[1:-1, 1:-1] = grown[2:, 1:-1] | grown[:-2, 1:-1] | grown[1:-1, 2:] | grown[1:-1, :-2]
    closed = grown & (distances(np.argwhere(border & ~grown) + 0.5) > (_CLOSED - _EAVES) ** 2)
    pixels = grid.pixels(ground, box)
    to_ground = distances(ground[(pixels >= 0) & grown.take(pixels), :2] / grid - box[:2])
    return closed & (to_roof * _GROUND_BIAS <= np.maximum(to_ground, 0.5))


@exact_kernel
def _squared_distances(places: np.ndarray, width: int, height: int, reach: int) -> np.ndarray:
    """From each pixel's centre to the nearest place. Infinite if none is within reach."""
    image = np.full((width, height), np.inf, np.float32)
    for row in range(len(places)):
        x, y = np.float32(places[row, 0] - 0.5), np.float32(places[row, 1] - 0.5)
        column, line = round(x), round(y)
        if reach <= column < width - reach and reach <= line < height - reach:
            for i in range(index(column - reach), index(column + reach + 1)):
                for j in range(index(line - reach), index(line + reach + 1)):
                    dx, dy = np.float32(i) - x, np.float32(j) - y
                    image[i, j] = min(image[i, j], dx * dx + dy * dy)
    return image
