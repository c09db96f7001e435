"""How far ground points stand out from the terrain around them."""

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel

_DISTANCE = 3  # pixels


@exact_kernel
def prominence(places: np.ndarray, terrain: np.ndarray) -> np.ndarray:
    """Metres above the terrain along all four lines through each place, or below it if negative.

    So slopes, banks, ridges and ditches have none. The places' x and y are in pixels.
    """
    heights = np.zeros(len(places), np.float32)
    for row in range(len(places)):
        x, y, z = int(places[row, 0]), int(places[row, 1]), places[row, 2]
        if min(x, y, terrain.shape[0] - 1 - x, terrain.shape[1] - 1 - y) < _DISTANCE:
            continue
        least, most, lines = np.inf, -np.inf, 0
        for dx, dy in (_DISTANCE, 0), (0, _DISTANCE), (2, 2), (2, -2):
            one, other = terrain[x + dx, y + dy], terrain[x - dx, y - dy]
            if not np.isnan(one + other):
                least, most = min(least, z - max(one, other)), max(most, z - min(one, other))
                lines += 1
        if lines > 1:
            heights[row] = max(least, 0) + min(most, 0)
    return heights
