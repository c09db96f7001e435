"""The surface of the points that are known, or predicted, to be ground."""

from collections.abc import Collection
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pcseg.core.cloud import has_code
from pcseg.core.parallel import run_all
from pcseg.scene.blocks import GRID_OFFSET, PIXELS_PER_BLOCK, Box, locate
from pcseg.scene.scene import Scene
from pcseg.scene.store import Store
from pcseg.scene.tiling import tiles
from pcseg_plugins.cpu.jit import exact_kernel, index

_REACH = 128  # pixels that the ground is carried under roofs and canopy
_PADDED = PIXELS_PER_BLOCK + 2


class Ground:
    """First `add` the ground of each tile, then `fill`, then ask for heights."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.levels = store.new_raster()  # the mean z of each pixel's ground points
        self._surface = store.new_raster(_PADDED)

    @classmethod
    def of_codes(cls, store: Store, codes: Collection[int]) -> Self:
        """Of the points that came with these codes, even those that others stand in for."""
        sums, counts = (store.new_raster(empty=0, dtype=np.float64) for _ in range(2))
        for part in store.parts:
            cloud, (keys, starts, ends) = part.placed(), part.index()
            rows = np.flatnonzero(has_code(cloud.codes, codes))
            blocks = store.keys.searchsorted(keys).repeat(ends - starts)[rows]
            pixels = blocks * PIXELS_PER_BLOCK**2 + part.pixels()[rows]
            np.add.at(sums().ravel(), pixels, cloud.xyz[rows, 2])
            np.add.at(counts().ravel(), pixels, 1.0)
        ground = cls(store)
        np.divide(sums(), counts(), out=ground.levels(), where=counts() > 0)
        return ground

    def add(self, scene: Scene, rows: np.ndarray) -> None:
        """These points are all the ground of their blocks. Threads may add other blocks."""
        levels = _mean_heights(
            scene.cloud.xyz,
            scene.block_of_point,
            scene.pixel_of_point,
            rows.astype(np.uint32, copy=False),
            len(scene.keys),
        )
        seen = np.flatnonzero((levels < np.inf).any(axis=1))
        self.levels()[self._store.keys.searchsorted(scene.keys[seen])] = levels[seen]

    def clear(self, scene: Scene) -> None:
        """Forget the ground of the scene's blocks."""
        self.levels()[self._store.keys.searchsorted(scene.keys)] = np.inf

    def fill(self, threads: int | None = None) -> None:
        run_all(self._fill, tiles(self._store.near_own(), points=2**62), threads)

    def surface(self, blocks: np.ndarray) -> np.ndarray:
        """Like `levels()[blocks]`, with the gaps filled."""
        padded = self._surface()[blocks].reshape(-1, _PADDED, _PADDED)
        return padded[:, 1:-1, 1:-1].reshape(len(blocks), -1)

    def heights(self, xyz: np.ndarray) -> np.ndarray:
        """In metres. NaN outside the scene's blocks, and where no ground is within reach."""
        store, heights = self._store, np.empty(len(xyz), np.float32)
        surface = self._surface().reshape(-1, _PADDED, _PADDED)
        _subtract(xyz, store.blocks_of(xyz), store.positions, surface, store.pixel_size, heights)
        return heights

    def flanks(self, xyz: np.ndarray) -> np.ndarray:
        """Which points have ground a pixel away on opposite sides, unlike a wall or a shore."""
        store, levels = self._store, self.levels()

        def is_ground(x: int, y: int) -> np.ndarray:
            beside = xyz + np.multiply((x, y, 0), store.pixel_size)
            blocks, (_, pixels) = store.blocks_of(beside), locate(beside, None, store.pixel_size)
            return (blocks >= 0) & (levels[blocks, pixels] < np.inf)

        return is_ground(1, 0) & is_ground(-1, 0) | is_ground(0, 1) & is_ground(0, -1)

    def _fill(self, box: Box) -> None:
        store, side = self._store, PIXELS_PER_BLOCK
        ground, covered = store.raster(self.levels(), box.grown(_REACH // side))
        # The second pass reaches the pixels that share no row or column with any ground.
        padded = np.pad(_filled(_filled(ground)), 1, mode="edge")
        blocks = store.blocks_in(box)
        x, y = (store.positions[blocks] - covered[:2]).T * side
        squares = sliding_window_view(padded, (_PADDED, _PADDED))[x, y]
        self._surface()[blocks] = squares.reshape(len(blocks), -1)


@exact_kernel
def _mean_heights(
    xyz: np.ndarray, blocks: np.ndarray, pixels: np.ndarray, rows: np.ndarray, count: int
) -> np.ndarray:
    sums = np.zeros((count, PIXELS_PER_BLOCK**2, 2))
    for row in rows:
        sums[index(blocks[row]), pixels[row], 0] += xyz[row, 2]
        sums[index(blocks[row]), pixels[row], 1] += 1
    means = np.empty(sums.shape[:2], np.float32)
    for block in range(count):
        for pixel in range(PIXELS_PER_BLOCK**2):
            total, points = sums[block, pixel, 0], sums[block, pixel, 1]
            means[block, pixel] = total / points if points else np.inf
    return means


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
def _subtract(
    xyz: np.ndarray,
    blocks: np.ndarray,
    positions: np.ndarray,
    surface: np.ndarray,
    pixel_size: float,
    heights: np.ndarray,
) -> None:
    """Bilinear between the pixels' centres."""
    for i in range(len(xyz)):
        heights[i] = np.nan
        if blocks[i] < 0:
            continue
        block = index(blocks[i])
        x = (xyz[i, 0] - GRID_OFFSET) / pixel_size - positions[block, 0] * PIXELS_PER_BLOCK + 0.5
        y = (xyz[i, 1] - GRID_OFFSET) / pixel_size - positions[block, 1] * PIXELS_PER_BLOCK + 0.5
        x0, y0, x1, y1 = index(x), index(y), index(x + 1), index(y + 1)
        near = surface[block, x0, y0] * (y1 - y) + surface[block, x0, y1] * (y - y0)
        far = surface[block, x1, y0] * (y1 - y) + surface[block, x1, y1] * (y - y0)
        height = xyz[i, 2] - near * (x1 - x) - far * (x - x0)
        if abs(height) < np.inf:
            heights[i] = height
