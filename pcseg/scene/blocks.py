"""A cloud indexed by square blocks. Only occupied blocks exist, so it may span any distance."""

from typing import NamedTuple

import numpy as np

from pcseg.cloud import Cloud
from pcseg.scene.grouping import NO_KEY, group
from pcseg_plugins.cpu.jit import exact_kernel, index

CELLS_PER_PIXEL = 2
PIXELS_PER_BLOCK = 8
CELLS_PER_BLOCK = CELLS_PER_PIXEL * PIXELS_PER_BLOCK

# Metres from round coordinates to the grid's lines. Scans sit on a centimetre or millimetre
# lattice, and a point exactly on a line would change its cell with the slightest rounding.
GRID_OFFSET = 0.00537

_BLOCK_RANGE = 2**30  # a point further out than this many blocks is not a measurement


class Box(NamedTuple):
    """A rectangle of blocks, without its upper edges."""

    x0: int
    y0: int
    x1: int
    y1: int

    @classmethod
    def around(cls, positions: np.ndarray) -> "Box":
        return cls(*positions.min(axis=0).tolist(), *(positions.max(axis=0) + 1).tolist())

    def grown(self, blocks: int) -> "Box":
        return Box(self.x0 - blocks, self.y0 - blocks, self.x1 + blocks, self.y1 + blocks)

    def within(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))


class Scene:
    """Points that are not `usable`, or not finite, belong to no block."""

    def __init__(self, cloud: Cloud, grid_size: float, usable: np.ndarray | None = None) -> None:
        self.cloud = cloud
        self.grid_size = grid_size
        self.pixel_size = grid_size * CELLS_PER_PIXEL
        self.block_size = grid_size * CELLS_PER_BLOCK
        usable = np.ones(len(cloud), np.bool_) if usable is None else usable
        keys = np.empty(len(cloud), np.int64)
        self.pixel_of_point = np.empty(len(cloud), np.uint8)  # within its block
        _locate(cloud.xyz, usable, self.pixel_size, keys, self.pixel_of_point)
        self._keys, self.block_of_point = group(keys, expected=len(cloud) // 64)
        self.positions = np.stack(np.divmod(self._keys, 2**32), axis=1) - _BLOCK_RANGE
        self._order = np.empty(len(cloud), np.uint32)
        self._starts = _sort_by_block(self.block_of_point, len(self._keys), self._order)
        self.counts = np.diff(self._starts)
        self.has_returns = bool(((cloud.number_of_returns > 1) & usable).any())
        # For each pixel of each block, the z of its lowest point.
        self.floors = np.full((len(self._keys), PIXELS_PER_BLOCK**2), np.inf, np.float32)
        _lower(cloud.xyz, self.block_of_point, self.pixel_of_point, self.floors)

    def blocks_in(self, box: Box) -> np.ndarray:
        lines = (np.arange(box.x0, box.x1) + _BLOCK_RANGE) * 2**32 + _BLOCK_RANGE
        begins, ends = np.searchsorted(self._keys, [lines + box.y0, lines + box.y1])
        counts = ends - begins
        return np.arange(counts.sum()) + np.repeat(ends - counts.cumsum(), counts)

    def raster(self, values: np.ndarray, box: Box) -> tuple[np.ndarray, Box]:
        """One image of the blocks' pixels, and the occupied part of the box, which it covers."""
        blocks, side = self.blocks_in(box), PIXELS_PER_BLOCK
        box = Box.around(self.positions[blocks])
        x, y = (self.positions[blocks] - box[:2]).T
        image = np.full((box.x1 - box.x0, side, box.y1 - box.y0, side), np.inf, np.float32)
        image[x, :, y, :] = values[blocks].reshape(-1, side, side)
        return image.reshape(len(image) * side, -1), box

    def pixels_in(self, box: Box, rows: np.ndarray) -> np.ndarray:
        """Where each of these points falls in the flattened raster of the box."""
        return _raster_offsets(self.positions, self.block_of_point, self.pixel_of_point, rows, *box)

    def rows_in(self, blocks: np.ndarray) -> np.ndarray:
        """The points of these blocks, block after block."""
        return _concatenate_runs(self._order, self._starts, blocks)


@exact_kernel
def _locate(
    xyz: np.ndarray, usable: np.ndarray, pixel_size: float, keys: np.ndarray, pixels: np.ndarray
) -> None:
    reach = (_BLOCK_RANGE - 1024) * PIXELS_PER_BLOCK * pixel_size
    for i in range(len(xyz)):
        x, y, z = xyz[i, 0] - GRID_OFFSET, xyz[i, 1] - GRID_OFFSET, xyz[i, 2]
        if not (usable[i] and abs(x) < reach and abs(y) < reach and abs(z) < reach):
            keys[i] = NO_KEY
            continue
        px = index(np.floor(x / pixel_size) + _BLOCK_RANGE * PIXELS_PER_BLOCK)
        py = index(np.floor(y / pixel_size) + _BLOCK_RANGE * PIXELS_PER_BLOCK)
        side = index(PIXELS_PER_BLOCK)
        keys[i] = px // side << index(32) | py // side
        pixels[i] = px % side * side + py % side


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
def _lower(xyz: np.ndarray, blocks: np.ndarray, pixels: np.ndarray, floors: np.ndarray) -> None:
    for i in range(len(xyz)):
        if blocks[i] >= 0:
            block = index(blocks[i])
            floors[block, pixels[i]] = min(floors[block, pixels[i]], np.float32(xyz[i, 2]))


@exact_kernel
def _concatenate_runs(values: np.ndarray, starts: np.ndarray, runs: np.ndarray) -> np.ndarray:
    total = 0
    for run in runs:
        total += starts[run + 1] - starts[run]
    joined, filled = np.empty(total, values.dtype), index(0)
    for run in runs:
        for slot in range(index(starts[run]), index(starts[run + 1])):
            joined[filled] = values[slot]
            filled += index(1)
    return joined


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
