"""A piece of a scan, centred on one of its points, on its way to becoming a training sample."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.scene.blocks import GRID_OFFSET, Box
from pcseg.scene.store import Store
from pcseg.training.dataset import Example

_TERRAIN_BLOCKS = 9  # of context around a crop
_TERRAIN_DENSITY = 0.3  # points in the area of a cell; enough for the context's terrain


@dataclass(frozen=True)
class Crop:
    cloud: Cloud  # in metres from the centre
    allowed: np.ndarray  # the set of classes of each point
    reach: float  # metres from the centre to the edge of what the network will see
    density: float  # points per m2, near the centre

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, cloud=self.cloud[rows], allowed=self.allowed[rows])

    def holds(self, classes: np.uint64) -> bool:
        """Whether any point is sure to be of one of these classes."""
        return bool(((self.allowed > 0) & (self.allowed & ~classes == 0)).any())

    def moved(self, xyz: np.ndarray) -> Self:
        return replace(self, cloud=replace(self.cloud, xyz=xyz))

    def lifted(self, heights: np.ndarray) -> Self:
        xyz = self.cloud.xyz.copy()
        xyz[:, 2] += heights
        return self.moved(xyz)

    def joined(self, cloud: Cloud, allowed: np.ndarray) -> Self:
        both = Cloud.concatenate([self.cloud, cloud])
        return replace(self, cloud=both, allowed=np.concatenate([self.allowed, allowed]))

    def turned_plan(self, rng: np.random.Generator) -> np.ndarray:
        """The points' x and y about a random place in sight, in a random direction."""
        angle, place = rng.uniform(0, 2 * np.pi), rng.uniform(-1, 1, 2) * self.reach
        cos, sin = np.cos(angle), np.sin(angle)
        turn = np.array([[cos, sin], [-sin, cos]], np.float32)
        return turn @ (self.cloud.xyz[:, :2] - place).T.astype(np.float32)


def density_around(example: Example, centre: np.ndarray) -> float:
    store = example.store
    return store.counts[store.blocks_in(_home(store, centre).grown(1))].mean() / store.block_size**2


def cut(
    example: Example,
    centre: np.ndarray,
    side: int,
    kept: float,
    rng: np.random.Generator,
    context: int = _TERRAIN_BLOCKS,
) -> Crop:
    """All that a square of `side` blocks can cover as it turns, and the terrain around that."""
    store, density = example.store, density_around(example, centre)

    def read(box: Box, share: float) -> Cloud:
        return store.read(box, lambda rows: rows[rng.random(len(rows), np.float32) < share])

    inner, outer = map(_home(store, centre).grown, (side * 4 // 5 + 2, side // 2 + context))
    around = read(outer, min(kept, _TERRAIN_DENSITY / (density * store.grid_size**2)))
    x, y = (around.xyz[:, :2].T - GRID_OFFSET) / store.block_size
    around = around[(x < inner.x0) | (x >= inner.x1) | (y < inner.y0) | (y >= inner.y1)]
    cloud = Cloud.concatenate([read(inner, kept), around])
    allowed = example.allowed(cloud.codes) * ~example.is_held_out(cloud.xyz)
    centred = replace(cloud, xyz=cloud.xyz - centre)
    return Crop(centred, allowed, side * store.block_size / 2, density * kept)


def _home(store: Store, centre: np.ndarray) -> Box:
    return Box.around(store.positions[store.blocks_of(centre[None])])


class Relief:
    """The lowest and the highest point in each pixel. Outside the points, both are infinite."""

    def __init__(self, xyz: np.ndarray, pixel_size: float) -> None:
        low, high = np.transpose([(axis.min(), axis.max()) for axis in xyz.T[:2]])
        self._size, self._corner = pixel_size, low - pixel_size
        self._shape = ((high - self._corner) / pixel_size).astype(int) + 2
        pixels = self.pixels(xyz)
        self.floor = np.full(self._shape.prod(), np.inf)
        self.top = -self.floor
        np.minimum.at(self.floor, pixels, xyz[:, 2])
        np.maximum.at(self.top, pixels, xyz[:, 2])

    def pixels(self, xyz: np.ndarray) -> np.ndarray:
        x, y = (
            ((xyz[:, axis] - self._corner[axis]) / self._size).astype(int).clip(0, count - 1)
            for axis, count in enumerate(self._shape)
        )
        return x * self._shape[1] + y
