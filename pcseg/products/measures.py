"""How far a file extends and how close its points lie, in whatever order they came."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pcseg.core.cloud import joined_bounds
from pcseg.core.errors import PcsegError
from pcseg.core.progress import Progress
from pcseg.products.grid import WIDEST_GAP
from pcseg.scene.blocks import Blocks, Box
from pcseg.scene.part import Part
from pcseg.scene.store import Store

_STRAY_SHARE = 0.01  # of the points, on each side
_WIDEST = 500_000  # metres


def extent_of(
    path: Path, parts: Sequence[Part], grid_size: float, progress: Progress
) -> np.ndarray:
    """The least x and y, then the most, without a few points that lie far from all the rest."""
    keys, starts, ends = np.hstack([part.index() for part in parts])
    if not len(keys):
        raise PcsegError(f"{path}: holds only noise, withheld or invalid points. Leave it out.")
    blocks = Blocks(keys, ends - starts, grid_size)
    share = max(_STRAY_SHARE, min(5 / blocks.counts.sum(), 0.2))
    low, high = np.column_stack([
        np.quantile(axis, [share, 1 - share], weights=blocks.counts, method="inverted_cdf")
        for axis in blocks.positions.T
    ])  # fmt: skip
    if (width := max(high - low) * blocks.block_size) > _WIDEST:
        raise PcsegError(
            f"{path}: its points are spread over {width / 1000:,.0f} km, and the most is "
            f"{_WIDEST // 1000} km. Check its --units, or split it into tiles."
        )
    room = max(*(high - low), WIDEST_GAP / blocks.block_size)
    is_near = ((blocks.positions >= low - room) & (blocks.positions <= high + room)).all(axis=1)
    if strays := blocks.counts[~is_near].sum():
        progress.note(f"{path}: {strays:,} points lie far from the rest, and are left out")
    x0, y0, x1, y1 = Box.around(blocks.positions[is_near])
    sides = [Box(x, y0, x + 1, y1) for x in (x0, x1 - 1)]
    sides += [Box(x0, y, x1, y + 1) for y in (y0, y1 - 1)]
    outermost = (part.take(*part.runs_in(side)[1:]) for part in parts for side in sides)
    return joined_bounds(cloud.bounds for cloud in outermost)[:, :2].ravel()


def spacing_of(store: Store) -> float:
    """Metres between pulses, in steps of half an octave, so that like scans get the same."""
    own = store.near_own()
    pixels = np.isfinite(store.floors[store.keys.searchsorted(own.keys)]).sum(axis=1)
    # A dense scan may not fill its blocks, and a sparse one does not fill its pixels.
    density = np.median(own.counts / pixels) / store.pixel_size**2
    if density * store.pixel_size**2 < 3:
        density = np.median(own.counts) / store.block_size**2
    returns = [
        np.bincount(part.placed().return_number > 1, minlength=2) for part in store.own_parts
    ]
    first, later = np.sum(returns, axis=0)
    return 2 ** (round(-math.log2(density * max(first / (first + later), 0.25))) / 2)
