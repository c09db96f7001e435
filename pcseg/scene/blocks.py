"""The world in square blocks. Only occupied blocks exist, so a scene may span any distance."""

from typing import NamedTuple

import numpy as np

from pcseg.scene.grouping import NO_KEY
from pcseg.scene.runs import expand_runs
from pcseg_plugins.cpu.jit import exact_kernel, index

CELLS_PER_PIXEL = 2
PIXELS_PER_BLOCK = 8
CELLS_PER_BLOCK = CELLS_PER_PIXEL * PIXELS_PER_BLOCK

# Metres from round coordinates to the grid's lines. Scans sit on a centimetre or millimetre
# lattice, and a point exactly on a line would change its cell with the slightest rounding.
GRID_OFFSET = 0.00537

_BLOCK_RANGE = 2**30  # a point further out than this many blocks is not a measurement


def in_blocks(cells: int) -> int:
    return -(-cells // CELLS_PER_BLOCK)


class Box(NamedTuple):
    """A rectangle of blocks, without its upper edges."""

    x0: int
    y0: int
    x1: int
    y1: int

    @classmethod
    def around(cls, positions: np.ndarray) -> Box:
        return cls(*positions.min(axis=0).tolist(), *(positions.max(axis=0) + 1).tolist())

    def grown(self, blocks: int) -> Box:
        return Box(self.x0 - blocks, self.y0 - blocks, self.x1 + blocks, self.y1 + blocks)

    def meets(self, other: Box) -> bool:
        shared = self.within(other)
        return shared.x0 < shared.x1 and shared.y0 < shared.y1

    def within(self, other: Box) -> Box:
        return Box(
            *map(max, self[:2], other[:2], strict=True), *map(min, self[2:], other[2:], strict=True)
        )


class Blocks:
    """The occupied blocks in the order of their keys, which is by x and then by y."""

    def __init__(self, keys: np.ndarray, counts: np.ndarray, grid_size: float) -> None:
        self.keys, self.counts, self.grid_size = keys, counts, grid_size
        self.pixel_size, self.block_size = grid_size * CELLS_PER_PIXEL, grid_size * CELLS_PER_BLOCK
        self.positions = np.stack(np.divmod(keys, 2**32), axis=1) - _BLOCK_RANGE

    def blocks_in(self, box: Box) -> np.ndarray:
        return expand_runs(*keys_in(self.keys, box))

    def only(self, blocks: np.ndarray) -> Blocks:
        return Blocks(self.keys[blocks], self.counts[blocks], self.grid_size)

    def blocks_of(self, xyz: np.ndarray) -> np.ndarray:
        """The block that each point falls in, or -1."""
        keys, _ = locate(xyz, None, self.pixel_size)
        if not len(self.keys):
            return np.full(len(xyz), -1)
        blocks = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        return np.where(self.keys.take(blocks) == keys, blocks, -1)

    def raster(self, values: np.ndarray, box: Box, empty: float = np.inf) -> tuple[np.ndarray, Box]:
        """One image of the blocks' pixels, and the occupied part of the box, which it covers."""
        blocks, side = self.blocks_in(box), PIXELS_PER_BLOCK
        box = Box.around(self.positions[blocks])
        x, y = (self.positions[blocks] - box[:2]).T
        image = np.full((box.x1 - box.x0, side, box.y1 - box.y0, side), empty, values.dtype)
        image[x, :, y, :] = values[blocks].reshape(-1, side, side)
        return image.reshape(len(image) * side, -1), box


def keys_in(keys: np.ndarray, box: Box) -> np.ndarray:
    """Where each line of the box begins among the sorted keys, and where it ends."""
    lines = (np.arange(box.x0, box.x1) + _BLOCK_RANGE) * 2**32 + _BLOCK_RANGE
    return keys.searchsorted([lines + box.y0, lines + box.y1])


def locate(
    xyz: np.ndarray, usable: np.ndarray | None, pixel_size: float
) -> tuple[np.ndarray, np.ndarray]:
    """The key of each point's block, and its pixel in that block."""
    keys, pixels = np.empty(len(xyz), np.int64), np.zeros(len(xyz), np.uint8)
    _locate(
        xyz, np.ones(len(xyz), np.bool_) if usable is None else usable, pixel_size, keys, pixels
    )
    return keys, pixels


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
