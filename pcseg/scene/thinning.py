"""In a crowded block, one point of each small voxel stands in for the rest.

Each size of voxel is made of whole smaller ones, and the choice within one goes by coordinates. So
the parts can be taken one at a time, and their order does not matter.
"""

from collections.abc import Iterator

import numpy as np

from pcseg.scene.blocks import Box
from pcseg.scene.grouping import group, hashed, lattice
from pcseg.scene.store import Store

_STEPS_PER_CELL = 512  # of the finest lattice


def stand_ins(store: Store, block: int, most: int) -> Iterator[np.ndarray]:
    """For each part, the slots of the points that are not kept, over those of their stand-ins."""

    def pieces() -> Iterator[np.ndarray]:
        """Columns of a point's place on the lattice, and its slot."""
        for part, runs in store.runs(Box.around(store.positions[block : block + 1])):
            start, end = runs[1:, 0]  # nothing is set aside yet, so a block is one run
            places = lattice(part.read().xyz[start:end], store.grid_size / _STEPS_PER_CELL)
            yield np.vstack([places, np.arange(start, end) + store.first_slots[part]])

    kept, doublings = np.empty((4, 0), np.int64), 12
    for piece in pieces():
        kept = _one_of_each_voxel(np.hstack([kept, piece]), doublings)
        while kept.shape[1] > most:
            kept = _one_of_each_voxel(kept, doublings := doublings + 1)
    voxels = _voxels(kept, doublings)  # in order
    for piece in pieces():
        pairs = np.stack([piece[3], kept[3, voxels.searchsorted(_voxels(piece, doublings))]])
        yield pairs[:, pairs[0] != pairs[1]]


def _voxels(points: np.ndarray, doublings: int) -> np.ndarray:
    """They double along x, y and z in turn."""
    return hashed(points[:3] >> (doublings + np.array([[2], [1], [0]])) // 3)


def _one_of_each_voxel(points: np.ndarray, doublings: int) -> np.ndarray:
    distinct, voxels = group(_voxels(points, doublings), points.shape[1])
    lots, least = hashed(points[:3]), np.full(len(distinct), np.iinfo(np.int64).max)
    np.minimum.at(least, voxels, lots)
    winners, chosen = np.flatnonzero(lots == least[voxels]), np.empty(len(distinct), np.intp)
    chosen[voxels[winners]] = winners
    return points.take(chosen, axis=1)
