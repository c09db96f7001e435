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
_CERTAIN = 255  # chances are kept as bytes
_NEGLIGIBLE = 7  # below the best logit
_TERRAIN, _WIRE, _REST = range(3)  # the layers whose tops are kept


def bits_of(*roles: Role) -> int:
    return sum(1 << get_args(Role).index(role) for role in roles)


@dataclass(frozen=True)
class Plan:
    """Images of a rectangle, without its noise. A small gap has the lowest point beside it."""

    lowest: np.ndarray  # z; infinite where there is none
    lowest_role: np.ndarray  # its bit
    ground_chance: np.ndarray  # that it is ground or water, says the network
    bridge_chance: np.ndarray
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
        self._weighed = np.array(
            [[role in TERRAIN, role == "bridge"] for role in roles], np.float32
        )
        self._lowest = store.new_raster()
        shape = len(store.keys), PIXELS_PER_BLOCK**2
        self._tops = store.spill.full((3, *shape), -np.inf, np.float32)
        self._chances = store.spill.full((2, *shape), 0, np.uint8)
        self._lowest_role, self._roles, self._terrain_points = (
            store.new_raster(empty=0, dtype=np.uint16) for _ in range(3)
        )

    def add(self, scene: Scene, rows: np.ndarray, numbers: np.ndarray, logits: np.ndarray) -> None:
        """These rows are all the points of their blocks. Threads may add other blocks."""
        blocks = self._store.keys.searchsorted(scene.keys)
        holders = _add(
            scene.cloud.xyz, rows, numbers, self.bits, self._layers, bits_of("noise"),
            blocks, scene.block_of_point, scene.pixel_of_point,
            self._lowest(), self._lowest_role(), self._roles(), self._terrain_points(),
            self._tops(),
        )  # fmt: skip
        _weigh(np.ascontiguousarray(logits), holders, blocks, self._weighed, self._chances())

    def plan(self, box: Box) -> tuple[Plan, Box]:
        """And what it covers: the occupied part of the box, with a block of void around it."""

        def image(values: np.ndarray, empty: float) -> np.ndarray:
            occupied, _ = self._store.raster(values, box, empty)
            return np.pad(occupied, PIXELS_PER_BLOCK, constant_values=empty)

        store, lowest = self._store, image(self._lowest(), np.inf)
        covered = Box.around(store.positions[store.blocks_in(box)]).grown(1)
        role, roles, points = (
            image(raster(), 0) for raster in (self._lowest_role, self._roles, self._terrain_points)
        )
        sources = np.arange(lowest.size).reshape(lowest.shape)
        for _ in range(_FILLED_GAP):
            lowest, sources = _grown(lowest, sources)
        ground, bridge = (
            image(chances, 0).take(sources) / np.float32(_CERTAIN) for chances in self._chances()
        )
        terrain, wire, rest = (image(top, -np.inf) for top in self._tops())
        return Plan(
            lowest, role.take(sources), ground, bridge, roles, points, terrain, wire, rest,
            store.pixel_size,
        ), covered  # fmt: skip


@exact_kernel
def _add(
    xyz: np.ndarray, rows: np.ndarray, numbers: np.ndarray, bits: np.ndarray, layers: np.ndarray,
    noise: int, stored_blocks: np.ndarray, blocks: np.ndarray, pixels: np.ndarray,
    lowest: np.ndarray, lowest_role: np.ndarray, roles: np.ndarray, terrain_points: np.ndarray,
    tops: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """For each pixel of the scene's blocks, which of `rows` is now its lowest point, or -1."""
    holders = np.full((len(stored_blocks), lowest.shape[1]), -1, np.int32)
    for i in range(len(rows)):
        row, bit, layer = rows[i], bits[numbers[i]], index(layers[numbers[i]])
        own, pixel = index(blocks[row]), pixels[row]
        block = index(stored_blocks[own])
        if bit == noise:
            continue
        z, low, role = np.float32(xyz[row, 2]), lowest[block, pixel], lowest_role[block, pixel]
        is_lower = z < low
        if z == low:  # by role and then by place, so that the order of the points does not matter
            held = rows[holders[own, pixel]]
            is_lower = (bit, xyz[row, 0], xyz[row, 1]) < (role, xyz[held, 0], xyz[held, 1])
        if is_lower:
            lowest[block, pixel], lowest_role[block, pixel], holders[own, pixel] = z, bit, i
        roles[block, pixel] |= bit
        terrain_points[block, pixel] += layer == _TERRAIN
        tops[layer, block, pixel] = max(tops[layer, block, pixel], z)
    return holders


@exact_kernel
def _weigh(
    logits: np.ndarray,
    holders: np.ndarray,
    stored_blocks: np.ndarray,
    weighed: np.ndarray,
    chances: np.ndarray,
) -> None:
    for own in range(len(holders)):
        for pixel in range(holders.shape[1]):
            if holders[own, pixel] < 0:
                continue
            scores = logits[holders[own, pixel]]
            top, total, ground, bridge = scores.max(), 0.0, 0.0, 0.0
            for n in range(len(scores)):
                if scores[n] > top - _NEGLIGIBLE:
                    odds = np.exp(scores[n] - top)
                    total += odds
                    ground += odds * weighed[n, 0]
                    bridge += odds * weighed[n, 1]
            chances[0, stored_blocks[own], pixel] = _CERTAIN * ground / max(total, 1.0) + 0.5
            chances[1, stored_blocks[own], pixel] = _CERTAIN * bridge / max(total, 1.0) + 0.5


@exact_kernel
def _grown(lowest: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    new_lowest, new_sources = lowest.copy(), sources.copy()
    rows, columns = lowest.shape
    for x in range(rows):
        for y in range(columns):
            if lowest[x, y] == np.inf:
                for i, j in (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1):
                    if 0 <= i < rows and 0 <= j < columns and lowest[i, j] < new_lowest[x, y]:
                        new_lowest[x, y], new_sources[x, y] = lowest[i, j], sources[i, j]
    return new_lowest, new_sources
