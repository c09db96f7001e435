"""Pixels on round coordinates, and the tiles in which they are made.

A `Box` here counts pixels. Images are indexed by x and then by y, as the scene's are.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from pcseg.scene.blocks import GRID_OFFSET, Blocks, Box
from pcseg_plugins.cpu.jit import exact_kernel

WIDEST_GAP = 400  # metres, across which the ground is carried

_NUDGE = 1e-6  # of a pixel, so that a point on a line keeps its pixel whatever the rounding
_TILE_PIXELS = 512
_TILE_METRES = 2000  # keeps a tile and its surroundings within a triangulation's range
_TILE_POINTS = 1_200_000


class Grid(NamedTuple):
    """The sides of a pixel, in metres."""

    dx: float
    dy: float

    def around(self, bounds: np.ndarray) -> Box:
        """Given the least x and y, then the most."""
        low = np.floor(bounds[:2] / self + _NUDGE).astype(int)
        high = np.maximum(np.ceil(bounds[2:] / self - _NUDGE).astype(int), low + 1)
        return Box(*low.tolist(), *high.tolist())

    def bounds(self, box: Box) -> np.ndarray:
        return np.multiply(box, [*self, *self])

    def centres(self, box: Box) -> tuple[np.ndarray, np.ndarray]:
        x, y = np.arange(box.x0, box.x1), np.arange(box.y0, box.y1)
        return (x + 0.5) * self.dx, (y + 0.5) * self.dy

    def blocks(self, box: Box, scene: Blocks, margin: float = 0) -> Box:
        """The box of blocks that holds these pixels, and `margin` metres around them."""
        bounds = self.bounds(box) + np.array([-1, -1, 1, 1]) * margin - GRID_OFFSET
        return Box(
            *(np.floor(bounds / scene.block_size).astype(int) + np.array([0, 0, 1, 1])).tolist()
        )

    def pixels(self, xyz: np.ndarray, box: Box) -> np.ndarray:
        """Where each point falls in the box's flattened image, or -1."""
        return _pixels(xyz, *self, *box)

    def tiles(self, boxes: Sequence[Box], scene: Blocks) -> Iterator[Box]:
        """Squares that cover the boxes, but for what lies far from any point.

        They lie alike however the points are cut into files.
        """
        longest = min(_TILE_PIXELS, _TILE_METRES / max(self))

        def divide(x: int, y: int, side: int, boxes: Sequence[Box]) -> Iterator[Box]:
            tile = Box(x, y, x + side, y + side)
            boxes = [box for box in boxes if box.meets(tile)]
            if not boxes or not len(scene.blocks_in(self.blocks(tile, scene, WIDEST_GAP))):
                return
            points = scene.counts[scene.blocks_in(self.blocks(tile, scene))].sum()
            if side == 1 or (side <= longest and points <= _TILE_POINTS):
                yield tile
            else:
                for i, j in product((0, side // 2), repeat=2):
                    yield from divide(x + i, y + j, side // 2, boxes)

        if boxes:
            x0, y0, x1, y1 = enclosing_box(boxes)
            side = max(_TILE_PIXELS, 2 ** max(x1 - x0, y1 - y0).bit_length())
            for x, y in product(range(x0 - x0 % side, x1, side), range(y0 - y0 % side, y1, side)):
                yield from divide(x, y, side, boxes)

    def clipped_tiles(self, boxes: Sequence[Box], scene: Blocks) -> Iterator[Box]:
        """No larger than the boxes need."""
        for tile in self.tiles(boxes, scene):
            if shared := [tile.within(box) for box in boxes if tile.meets(box)]:
                yield enclosing_box(shared)


def enclosing_box(boxes: Sequence[Box]) -> Box:
    return Box(*np.min(boxes, 0)[:2].tolist(), *np.max(boxes, 0)[2:].tolist())


def shape_of(box: Box) -> tuple[int, int]:
    return box.x1 - box.x0, box.y1 - box.y0


def part_of(image: np.ndarray, box: Box, part: Box) -> np.ndarray:
    """`box` is the image's own."""
    return image[part.x0 - box.x0 : part.x1 - box.x0, part.y0 - box.y0 : part.y1 - box.y0]


@exact_kernel
def _pixels(
    xyz: np.ndarray, dx: float, dy: float, x0: int, y0: int, x1: int, y1: int
) -> np.ndarray:
    """As in GDAL, a point on a line belongs to the pixel east or south of it."""
    pixels = np.empty(len(xyz), np.int32)
    for row in range(len(xyz)):
        x, y = np.floor(xyz[row, 0] / dx + _NUDGE), np.floor(xyz[row, 1] / dy - _NUDGE)
        inside = x0 <= x < x1 and y0 <= y < y1
        pixels[row] = (x - x0) * (y1 - y0) + y - y0 if inside else -1
    return pixels
