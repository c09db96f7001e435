"""The network's answer as seen from above: what each pixel holds, and what lies lowest in it."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from pcseg.model.card import Card
from pcseg.model.roles import TERRAIN, Role
from pcseg.scene.blocks import PIXELS_PER_BLOCK, Box
from pcseg.scene.scene import Scene
from pcseg.scene.store import Store
from pcseg_plugins.cpu.jit import exact_kernel, index

_FILLED_GAP = 2  # pixels; in a sparse scan, many are empty
_TERRAIN, _WIRE, _REST = range(3)  # the layers whose tops are kept


def bits_of(*roles: Role) -> int:
    return sum(1 << get_args(Role).index(role) for role in roles)


@dataclass(frozen=True)
class Plan:
    """Images of a rectangle, without its noise. A small gap has the lowest point beside it."""

    lowest: np.ndarray  # z; infinite where there is none
    lowest_role: np.ndarray  # its bit
    roles: np.ndarray  # the bits of all the pixel's own points
    terrain_points: np.ndarray  # how many of those are ground or water
    terrain_top: np.ndarray  # the z of the highest
    wire_top: np.ndarray
    rest_top: np.ndarray
    pixel_size: float

    def holds(self, *roles: Role) -> np.ndarray:
        return self.roles & bits_of(*roles) > 0

    def rests_on(self, *roles: Role) -> np.ndarray:
        return self.lowest_role & bits_of(*roles) > 0


class Overview:
    def __init__(self, store: Store, card: Card) -> None:
        self._store, roles = store, [point_class.role or "other" for point_class in card.classes]
        self.bits = np.array(list(map(bits_of, roles)), np.uint16)
        self._layers = np.array(
            [_TERRAIN if role in TERRAIN else _WIRE if role == "wire" else _REST for role in roles]
        )
        self._lowest = store.new_raster()
        self._tops = store.spill.full(
            (3, len(store.keys), PIXELS_PER_BLOCK**2), -np.inf, np.float32
        )
        self._lowest_role, self._roles, self._terrain_points = (
            store.new_raster(empty=0, dtype=np.uint16) for _ in range(3)
        )

    def add(self, scene: Scene, rows: np.ndarray, numbers: np.ndarray) -> None:
        """Threads may add other blocks."""
        _add(
            scene.cloud.xyz, rows, numbers, self.bits, self._layers, bits_of("noise"),
            self._store.keys.searchsorted(scene.keys), scene.block_of_point, scene.pixel_of_point,
            self._lowest(), self._lowest_role(), self._roles(), self._terrain_points(),
            self._tops(),
        )  # fmt: skip

    def plan(self, box: Box) -> tuple[Plan, Box]:
        """And the occupied part of the box, which it covers."""
        store = self._store
        lowest, covered = store.raster(self._lowest(), box)
        role, roles, points = (
            store.raster(raster(), box, 0)[0]
            for raster in (self._lowest_role, self._roles, self._terrain_points)
        )
        for _ in range(_FILLED_GAP):
            lowest, role = _grown(lowest, role)
        terrain, wire, rest = (store.raster(top, box, -np.inf)[0] for top in self._tops())
        return Plan(lowest, role, roles, points, terrain, wire, rest, store.pixel_size), covered


@exact_kernel
def _add(
    xyz: np.ndarray, rows: np.ndarray, numbers: np.ndarray, bits: np.ndarray, layers: np.ndarray,
    noise: int, stored_blocks: np.ndarray, blocks: np.ndarray, pixels: np.ndarray,
    lowest: np.ndarray, lowest_role: np.ndarray, roles: np.ndarray, terrain_points: np.ndarray,
    tops: np.ndarray,
) -> None:  # fmt: skip
    for i in range(len(rows)):
        row, bit, layer = rows[i], bits[numbers[i]], index(layers[numbers[i]])
        block, pixel = index(stored_blocks[index(blocks[row])]), pixels[row]
        if bit == noise:
            continue
        z, low = np.float32(xyz[row, 2]), lowest[block, pixel]
        # Ties go by role, so that the order of the points does not matter.
        if z < low or (z == low and bit < lowest_role[block, pixel]):
            lowest[block, pixel], lowest_role[block, pixel] = z, bit
        roles[block, pixel] |= bit
        terrain_points[block, pixel] += layer == _TERRAIN
        tops[layer, block, pixel] = max(tops[layer, block, pixel], z)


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
