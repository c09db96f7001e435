"""Layers of points that a wide, empty gap parts from the land: cloud, birds, heights of -9999."""

import numpy as np

from pcseg.scene.grouping import group
from pcseg.scene.scene import Scene
from pcseg_plugins.cpu.jit import exact_kernel

_GAP = 36  # metres; no forest is empty over such a height, in a square of three blocks
_TALLEST_CLIFF = 400  # metres with no return from its face
_BIN = 4  # metres
_BIN_RANGE = 2**31
_LEAST_SHARE = 0.05  # of the points, for a layer to be the land
_NEIGHBOURS = 6
_TRIALS = 24
_THIN = 0.1  # the least spread of a line or a surface, over its greatest
_SLENDER = 0.25  # the width of a jib, over the length that a square holds of it


def detached_points(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """The rows below the land, and those above it that are no wire, crane or roof."""
    z, blocks = scene.cloud.xyz[:, 2], scene.block_of_point
    if not len(z) or np.ptp(z) < _GAP:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    keys, slices = group(_slice_keys(z, blocks), 4 * len(scene.keys))
    starts = keys.searchsorted(np.arange(len(scene.keys) + 1) << 32)
    around = _blocks_around(scene)
    low, high = _land(keys & 0xFFFFFFFF, np.bincount(slices), starts, around)
    if np.isinf(low).all() and np.isinf(high).all():
        return np.empty(0, np.intp), np.empty(0, np.intp)
    above = [np.empty(0, np.uint32)]
    for block in np.unique(blocks[z > high[blocks]]):
        rows = scene.rows_in(around[block][around[block] >= 0])
        rows = rows[z[rows] > high[block]]
        if not _is_built(scene.cloud.xyz[rows]):
            above.append(rows[blocks[rows] == block])
    return np.flatnonzero(z < low[blocks]), np.concatenate(above)


def _blocks_around(scene: Scene) -> np.ndarray:
    """For each block, the nine of its square, or -1."""
    steps = np.array([x * 2**32 + y for x in (-1, 0, 1) for y in (-1, 0, 1)])
    wanted = scene.keys[:, None] + steps
    found = np.minimum(scene.keys.searchsorted(wanted), len(scene.keys) - 1)
    return np.where(scene.keys[found] == wanted, found, -1)


def _is_built(xyz: np.ndarray) -> bool:
    """What is built is thin: as a whole, like a jib, or close up, like wires and roofs."""
    if len(xyz) <= _NEIGHBOURS:
        return False
    xyz = xyz[np.lexsort(xyz.T)] - xyz.min(axis=0)  # the same trials in any order of the file
    length, width, _ = np.linalg.svd(xyz - xyz.mean(axis=0), compute_uv=False)
    trials = xyz[:: len(xyz) // _TRIALS + 1]
    distances = ((trials[:, None] - xyz) ** 2).sum(axis=2)
    near = xyz[distances.argpartition(_NEIGHBOURS, axis=1)[:, : _NEIGHBOURS + 1]]
    spreads = np.linalg.svd(near - near.mean(axis=1, keepdims=True), compute_uv=False)
    return width < _SLENDER * length or (spreads[:, 2] < _THIN * spreads[:, 0]).mean() > 0.3


@exact_kernel
def _slice_keys(z: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    keys = np.empty(len(z), np.int64)
    for i in range(len(z)):
        height = min(max(np.floor(z[i] / _BIN) + _BIN_RANGE, 0), 2 * _BIN_RANGE - 1)
        keys[i] = np.int64(blocks[i]) << 32 | np.int64(height)
    return keys


@exact_kernel
def _land(
    bins: np.ndarray, counts: np.ndarray, starts: np.ndarray, around: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each block, the heights beyond which points are detached from the land.

    The land is the lowest layer that holds enough points. Unless it passes through all of
    the square, what seems detached may be the top or the foot of a cliff.
    """
    lows, highs = np.full(len(around), -np.inf), np.full(len(around), np.inf)
    for block in range(len(around)):
        total, bottom = 0, 2 * _BIN_RANGE
        for other in around[block]:
            if other >= 0:
                bottom = min(bottom, bins[starts[other]])
                for n in range(starts[other], starts[other + 1]):
                    total += counts[n]
        lowest = bottom
        while True:
            top, held, holders, following = _layer(bins, counts, starts, around[block], bottom)
            if held >= _LEAST_SHARE * total or following < 0:
                break
            bottom = following
        everywhere = holders == (around[block] >= 0).sum()
        reach = _BIN if everywhere else _TALLEST_CLIFF
        if bottom > lowest:
            lows[block] = (bottom - _BIN_RANGE) * _BIN - reach
        if following >= 0:
            highs[block] = (top + 1 - _BIN_RANGE) * _BIN + reach
    return lows, highs


@exact_kernel
def _layer(
    bins: np.ndarray, counts: np.ndarray, starts: np.ndarray, blocks: np.ndarray, bottom: int
) -> tuple[int, int, int, int]:
    """Its top, its points, the blocks that hold some, and the next layer's bottom or -1."""
    top = bottom
    while True:
        reached, held, holders, following = top, 0, 0, -1
        for block in blocks:
            own = 0
            for n in range(starts[block], starts[block + 1] if block >= 0 else 0):
                if bins[n] > top + _GAP // _BIN:
                    following = bins[n] if following < 0 else min(following, bins[n])
                elif bins[n] >= bottom:
                    reached, own = max(reached, bins[n]), own + counts[n]
            held, holders = held + own, holders + (own > 0)
        if reached == top:
            return top, held, holders, following
        top = reached
