"""Gross noise, found before the terrain is estimated so that it cannot shape it.

Only what no real thing could be is set aside. Doubtful points are left to the network.
"""

import numpy as np

from pcseg.core import asprs
from pcseg.scene.blocks import Blocks, Box
from pcseg.scene.noise.buried import buried_points
from pcseg.scene.noise.detached import detached_points
from pcseg.scene.scene import Scene

LOW, HIGH = asprs.NOISE

_FEWEST_POINTS = 10  # in a square of five blocks


def gross_noise(scene: Scene, box: Box) -> np.ndarray:
    """LOW, HIGH or 0 for each point of the box, and 0 for the context around it."""
    codes = np.zeros(len(scene.cloud), np.uint8)
    below, above = detached_points(scene)
    codes[below], codes[above] = LOW, HIGH
    codes[buried_points(scene, np.flatnonzero(codes == 0).astype(np.uint32))] = LOW
    found = np.flatnonzero(codes)
    codes[found[~np.isin(scene.block_of_point[found], scene.blocks_in(box))]] = 0
    return codes


def is_lonely(blocks: Blocks) -> np.ndarray:
    """Which blocks have next to no points around them. Rasters of such places would be costly."""
    totals = np.concatenate([[0], blocks.counts.cumsum()])
    near = np.zeros(len(blocks.keys), np.int64)
    for line in range(-2, 3):
        middles = blocks.keys + line * 2**32
        near += totals[blocks.keys.searchsorted(middles + 3)]
        near -= totals[blocks.keys.searchsorted(middles - 2)]
    return near < _FEWEST_POINTS
