"""Height above the points that are known, or predicted, to be ground."""

import numpy as np

from pcseg.parallel import map_ahead
from pcseg.scene.blocks import GRID_OFFSET, PIXELS_PER_BLOCK, Box, Scene
from pcseg.scene.tiling import tiles
from pcseg_plugins.cpu.jit import exact_kernel, index

_REACH = 128  # pixels that the ground is carried under roofs and canopy


def height_above_ground(
    scene: Scene, is_ground: np.ndarray, threads: int | None = None
) -> np.ndarray:
    """In metres, for every point of the cloud. NaN where no ground is within reach."""
    xyz, heights = scene.cloud.xyz, np.full(len(scene.cloud), np.nan, np.float32)
    levels = np.zeros_like(scene.floors)
    _mean_per_pixel(xyz, is_ground, scene.block_of_point, scene.pixel_of_point, levels)

    def measure(box: Box) -> None:
        ground, covered = scene.raster(levels, box.grown(_REACH // PIXELS_PER_BLOCK))
        corner = np.array(covered[:2]) * scene.block_size + GRID_OFFSET
        rows = scene.rows_in(scene.blocks_in(box))
        # The second pass reaches the pixels that share no row or column with any ground.
        _subtract(xyz, rows, _filled(_filled(ground)), corner, scene.pixel_size, heights)

    for _ in map_ahead(measure, tiles(scene), threads):
        pass
    return heights


def _filled(image: np.ndarray) -> np.ndarray:
    """Bridge each gap along its row and its column, trusting the shorter span more."""
    (sums, weights), across = _span_gaps(image), _span_gaps(np.ascontiguousarray(image.T))
    sums, weights = sums + across[0].T, weights + across[1].T
    return np.divide(sums, weights, out=image.copy(), where=weights > 0)


@exact_kernel
def _span_gaps(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sums, weights = np.zeros(image.shape), np.zeros(image.shape)
    columns = image.shape[1]
    for x in range(len(image)):
        left = -1
        for right in range(columns + 1):
            if right < columns and image[x, right] == np.inf:
                continue
            for y in range(left + 1, right):
                sees_left = left >= 0 and y - left <= _REACH
                sees_right = right < columns and right - y <= _REACH
                if sees_left and sees_right:
                    slope = (image[x, right] - image[x, left]) / (right - left)
                    weights[x, y] = 1 / ((y - left) * (right - y))
                    sums[x, y] = weights[x, y] * (image[x, left] + slope * (y - left))
                elif sees_left or sees_right:
                    # One side alone cannot follow a slope, so it counts for little.
                    side = left if sees_left else right
                    weights[x, y] = 0.01 / (y - side) ** 2
                    sums[x, y] = weights[x, y] * image[x, side]
            left = right
    return sums, weights


@exact_kernel
def _mean_per_pixel(
    xyz: np.ndarray, chosen: np.ndarray, blocks: np.ndarray, pixels: np.ndarray, means: np.ndarray
) -> None:
    sums, counts = np.zeros(means.shape), np.zeros(means.shape, np.uint32)
    for i in range(len(xyz)):
        if chosen[i] and blocks[i] >= 0:
            sums[index(blocks[i]), pixels[i]] += xyz[i, 2]
            counts[index(blocks[i]), pixels[i]] += 1
    for block in range(len(means)):
        for pixel in range(means.shape[1]):
            count = counts[block, pixel]
            means[block, pixel] = sums[block, pixel] / count if count else np.inf


@exact_kernel
def _subtract(
    xyz: np.ndarray,
    rows: np.ndarray,
    ground: np.ndarray,
    corner: np.ndarray,
    pixel_size: float,
    heights: np.ndarray,
) -> None:
    """Bilinear between the pixels' centres."""
    for row in rows:
        x = min(max((xyz[row, 0] - corner[0]) / pixel_size - 0.5, 0), ground.shape[0] - 1.001)
        y = min(max((xyz[row, 1] - corner[1]) / pixel_size - 0.5, 0), ground.shape[1] - 1.001)
        x0, y0, x1, y1 = index(x), index(y), index(x + 1), index(y + 1)
        near = ground[x0, y0] * (y1 - y) + ground[x0, y1] * (y - y0)
        far = ground[x1, y0] * (y1 - y) + ground[x1, y1] * (y - y0)
        height = xyz[row, 2] - near * (x1 - x) - far * (x - x0)
        heights[row] = height if abs(height) < np.inf else np.nan
