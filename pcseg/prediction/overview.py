"""The network's answer as seen from above: what each pixel holds, and what lies lowest in it."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from pcseg.model.card import Card
from pcseg.model.roles import TERRAIN, Role
from pcseg.scene.blocks import Box
from pcseg.scene.scene import Scene
from pcseg.scene.store import Store
from pcseg_plugins.cpu.jit import exact_kernel, index

_FILLED_GAP = 2  # pixels; in a sparse scan, many are empty


def bits_of(*roles: Role) -> int:
    return sum(1 << get_args(Role).index(role) for role in roles)


@dataclass(frozen=True)
class Plan:
    """Images of a rectangle, without its noise. A small gap has the lowest point beside it."""

    lowest: np.ndarray  # z; infinite where there is none
    lowest_role: np.ndarray  # its bit
    roles: np.ndarray  # the bits of all the pixel's own points
    terrain_top: np.ndarray  # the z of the highest ground or water
    terrain_points: np.ndarray  # how many there are
    pixel_size: float

    def holds(self, *roles: Role) -> np.ndarray:
        return self.roles & bits_of(*roles) > 0

    def rests_on(self, *roles: Role) -> np.ndarray:
        return self.lowest_role & bits_of(*roles) > 0


class Overview:
    def __init__(self, store: Store, card: Card) -> None:
        self._store = store
        self.bits = np.array([bits_of(c.role or "other") for c in card.classes], np.uint16)
        self._lowest, self._terrain_top = store.new_raster(), store.new_raster(empty=-np.inf)
        self._lowest_role, self._roles, self._terrain_points = (
            store.new_raster(empty=0, dtype=np.uint16) for _ in range(3)
        )

    def add(self, scene: Scene, rows: np.ndarray, numbers: np.ndarray) -> None:
        """Threads may add other blocks."""
        _add(
            scene.cloud.xyz, rows, self.bits.take(numbers), bits_of("noise"), bits_of(*TERRAIN),
            self._store.keys.searchsorted(scene.keys), scene.block_of_point, scene.pixel_of_point,
            self._lowest(), self._lowest_role(), self._roles(), self._terrain_top(),
            self._terrain_points(),
        )  # fmt: skip

    def plan(self, box: Box) -> tuple[Plan, Box]:
        """And the occupied part of the box, which it covers."""
        store = self._store
        lowest, covered = store.raster(self._lowest(), box)
        lowest_role, roles = (
            store.raster(r(), box, 0)[0] for r in (self._lowest_role, self._roles)
        )
        for _ in range(_FILLED_GAP):
            lowest, lowest_role = _grown(lowest, lowest_role)
        points, _ = store.raster(self._terrain_points(), box, 0)
        top, _ = store.raster(self._terrain_top(), box, -np.inf)
        return Plan(lowest, lowest_role, roles, top, points, store.pixel_size), covered


@exact_kernel
def _add(
    xyz: np.ndarray, rows: np.ndarray, bits: np.ndarray, noise: int, terrain: int,
    stored_blocks: np.ndarray, blocks: np.ndarray, pixels: np.ndarray,
    lowest: np.ndarray, lowest_role: np.ndarray, roles: np.ndarray, terrain_top: np.ndarray,
    terrain_points: np.ndarray,
) -> None:  # fmt: skip
    for i in range(len(rows)):
        row, bit = rows[i], bits[i]
        block, pixel, z = (
            index(stored_blocks[index(blocks[row])]),
            pixels[row],
            np.float32(xyz[row, 2]),
        )
        if bit == noise:
            continue
        roles[block, pixel] |= bit
        # Ties go by role, so that the order of the points does not matter.
        if z < lowest[block, pixel] or (
            z == lowest[block, pixel] and bit < lowest_role[block, pixel]
        ):
            lowest[block, pixel], lowest_role[block, pixel] = z, bit
        if bit & terrain:
            terrain_top[block, pixel] = max(terrain_top[block, pixel], z)
            terrain_points[block, pixel] += 1


@exact_kernel
def _grown(lowest: np.ndarray, role: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    new_lowest, new_role = lowest.copy(), role.copy()
    rows, columns = lowest.shape
    for x in range(rows):
        for y in range(columns):
            if lowest[x, y] == np.inf:
                for i, j in (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1):
                    if 0 <= i < rows and 0 <= j < columns and lowest[i, j] < new_lowest[x, y]:
                        new_lowest[x, y], new_role[x, y] = lowest[i, j], role[i, j]
    return new_lowest, new_role
