"""A cloud in memory, indexed by blocks."""

from typing import NamedTuple, Protocol

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.scene.blocks import CELLS_PER_PIXEL, PIXELS_PER_BLOCK, Blocks, Box, locate
from pcseg.scene.grouping import group
from pcseg.scene.runs import take_runs
from pcseg_plugins.cpu.jit import exact_kernel, index

SAMPLE_POINTS = 20_000


class Whole(Protocol):
    """What a window needs of the scene that it was cut from."""

    @property
    def floors(self) -> np.ndarray: ...
    @property
    def has_returns(self) -> bool: ...
    @property
    def sample(self) -> Cloud: ...
    def blocks_in(self, box: Box) -> np.ndarray: ...
    def raster(self, values: np.ndarray, box: Box) -> tuple[np.ndarray, Box]: ...


class Places(NamedTuple):
    keys: np.ndarray  # of the occupied blocks
    blocks: np.ndarray  # of each point, among those; -1 for none
    pixels: np.ndarray  # of each point, in its block


class Scene(Blocks):
    """Points that are not `usable`, or not finite, belong to no block.

    If it is a window on a larger scene, `whole` gives the terrain around it. If it is a crop,
    `sample` is of the scan that it was cut from.
    """

    def __init__(
        self,
        cloud: Cloud,
        grid_size: float,
        usable: np.ndarray | None = None,
        whole: Whole | None = None,
        sample: Cloud | None = None,
        places: Places | None = None,
    ) -> None:
        self.cloud, self._whole, self._sample = cloud, whole, sample
        if places is None:
            keys, pixels = locate(cloud.xyz, usable, grid_size * CELLS_PER_PIXEL)
            places = Places(*group(keys, expected=len(cloud) // 64), pixels)
        keys, self.block_of_point, self.pixel_of_point = places
        self._order = np.empty(len(cloud), np.uint32)
        self._starts = _sort_by_block(self.block_of_point, len(keys), self._order)
        super().__init__(keys, np.diff(self._starts), grid_size)

    @property
    def whole(self) -> Whole:
        return self._whole or self

    @property
    def has_returns(self) -> bool:
        return bool(((self.cloud.number_of_returns > 1) & (self.block_of_point >= 0)).any())

    @property
    def sample(self) -> Cloud:
        return self._sample or self.cloud.sample(SAMPLE_POINTS / max(len(self.cloud), 1))

    @property
    def floors(self) -> np.ndarray:
        """For each pixel of each block, the z of its lowest point."""
        floors = np.full((len(self.keys), PIXELS_PER_BLOCK**2), np.inf, np.float32)
        lower_floors(self.cloud.xyz, self.block_of_point, self.pixel_of_point, floors)
        return floors

    @property
    def is_lowest(self) -> np.ndarray:
        """Which points are the lowest of their pixels."""
        if not len(self.keys):
            return np.zeros(len(self.cloud), np.bool_)
        with np.errstate(over="ignore"):  # of points in no block
            z = self.cloud.xyz[:, 2].astype(np.float32)
        blocks = self.block_of_point
        return (blocks >= 0) & (self.floors[blocks, self.pixel_of_point] == z)

    def pixels_in(self, box: Box, rows: np.ndarray) -> np.ndarray:
        """Where each of these points falls in the flattened raster of the box."""
        return _raster_offsets(self.positions, self.block_of_point, self.pixel_of_point, rows, *box)

    def rows_in(self, blocks: np.ndarray) -> np.ndarray:
        """The points of these blocks, block after block."""
        return take_runs(self._order, self._starts[blocks], self._starts[blocks + 1])


@exact_kernel
def _sort_by_block(blocks: np.ndarray, count: int, order: np.ndarray) -> np.ndarray:
    starts = np.zeros(count + 2, np.int64)
    for block in blocks:
        starts[index(block + 2)] += block >= 0
    for block in range(2, count + 2):
        starts[block] += starts[block - 1]
    for row in range(len(blocks)):
        if blocks[row] >= 0:
            order[index(starts[index(blocks[row] + 1)])] = row
            starts[index(blocks[row] + 1)] += 1
    return starts[:-1]


@exact_kernel
def lower_floors(
    xyz: np.ndarray, blocks: np.ndarray, pixels: np.ndarray, floors: np.ndarray
) -> None:
    for i in range(len(xyz)):
        if blocks[i] >= 0:
            block = index(blocks[i])
            floors[block, pixels[i]] = min(floors[block, pixels[i]], np.float32(xyz[i, 2]))


@exact_kernel
def _raster_offsets(
    positions: np.ndarray,
    blocks: np.ndarray,
    pixels: np.ndarray,
    rows: np.ndarray,
    x0: int,
    y0: int,
    x1: int,
    y1: int,
) -> np.ndarray:
    offsets, side = np.empty(len(rows), np.uint32), PIXELS_PER_BLOCK
    for i in range(len(rows)):
        block, pixel = index(blocks[rows[i]]), pixels[rows[i]]
        x = (positions[block, 0] - x0) * side + pixel // side
        y = (positions[block, 1] - y0) * side + pixel % side
        offsets[i] = x * (y1 - y0) * side + y
    return offsets
