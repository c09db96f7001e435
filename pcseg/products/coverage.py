"""Where the scan is: at its points and in the voids among them, but not in a notch of its edge."""

import numpy as np

from pcseg.products.grid import WIDEST_GAP, Grid, shape_of
from pcseg.scene.blocks import GRID_OFFSET, PIXELS_PER_BLOCK, Box
from pcseg.scene.store import Store
from pcseg_plugins.cpu.jit import exact_kernel

_ASIDE = 3  # cells


class Coverage:
    """A void is inside if it has points at both ends along three of four lines through it.

    So a lake is, and so is a river that crosses the scan. A line can slip through a gap in a ragged
    shore, so a place between two that are inside is inside too.
    """

    def __init__(self, store: Store, spacing: float) -> None:
        # Cells that are wide enough to hold a point each, wherever the scanner reached.
        pixels = next((n for n in (2, 4) if n * store.pixel_size >= 3 * spacing), PIXELS_PER_BLOCK)
        self._store, self._side = store, PIXELS_PER_BLOCK // pixels
        self._cell = pixels * store.pixel_size
        seen = np.isfinite(store.floors).reshape(-1, self._side, pixels, self._side, pixels)
        self._seen = seen.any(axis=(2, 4))

    def inside(self, grid: Grid, box: Box) -> np.ndarray:
        store, side = self._store, self._side
        around = grid.blocks(box, store, WIDEST_GAP)
        blocks = store.blocks_in(around)
        image = np.zeros(np.multiply(shape_of(around), side), np.bool_)
        x, y = (store.positions[blocks] - around[:2]).T
        image.reshape(-1, side, shape_of(around)[1], side)[x, :, y, :] = self._seen[blocks]
        (xs, columns), (ys, rows) = (
            np.unique((axis - GRID_OFFSET) // self._cell - start * side, return_inverse=True)
            for axis, start in zip(grid.centres(box), around[:2], strict=True)
        )
        reach = int(WIDEST_GAP / self._cell) - 1 - _ASIDE
        return _enclosed(image, xs.astype(int), ys.astype(int), reach)[columns][:, rows]


@exact_kernel
def _enclosed(seen: np.ndarray, xs: np.ndarray, ys: np.ndarray, reach: int) -> np.ndarray:
    inside = np.empty((len(xs), len(ys)), np.bool_)
    for i in range(len(xs)):
        for j in range(len(ys)):
            x, y = xs[i], ys[j]
            found = _is_enclosed(seen, x, y, reach)
            for dx, dy in (_ASIDE, 0), (0, _ASIDE):
                if not found and _is_enclosed(seen, x + dx, y + dy, reach):
                    found = _is_enclosed(seen, x - dx, y - dy, reach)
            inside[i, j] = found
    return inside


@exact_kernel
def _is_enclosed(seen: np.ndarray, x: int, y: int, reach: int) -> bool:
    open_lines = 0
    for dx, dy in (0, 1), (1, 0), (1, 1), (1, -1):
        ends = 0
        for way in -1, 1:
            for step in range(0, way * reach, way):
                if seen[x + step * dx, y + step * dy]:
                    ends += 1
                    break
        open_lines += ends < 2
        if open_lines > 1:
            return False
    return True
