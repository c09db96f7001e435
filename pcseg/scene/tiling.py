"""Cutting a scene into tiles, and joining small tiles into batches."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from pcseg.model.card import TILE_POINTS
from pcseg.scene.blocks import CELLS_PER_BLOCK, Blocks, Box

TILE_BLOCKS = 48  # along a side; bounds the terrain raster where points are sparse
BATCH_POINTS = 50_000
BATCH_TILES = 64

_BLOCK_CELLS = 4 * CELLS_PER_BLOCK**2


def tiles(
    scene: Blocks, tile_size: float | None = None, points: int = TILE_POINTS
) -> Iterator[Box]:
    """Halve the scene until every part is small enough. The cuts do not depend on the machine."""
    side = TILE_BLOCKS if tile_size is None else max(1, math.floor(tile_size / scene.block_size))
    # Memory follows the cells more than the points, and a dense block has far fewer of those.
    loads = np.minimum(scene.counts, scene.counts // 4 + _BLOCK_CELLS)
    pending = [np.arange(len(scene.counts))] if len(scene.counts) else []
    while pending:
        blocks = pending.pop()
        box = Box.around(scene.positions[blocks])
        spans = box.x1 - box.x0, box.y1 - box.y0
        axis, span = int(spans[1] > spans[0]), max(spans)
        crowding = loads[blocks].sum() / points
        # As many strips along the long side as would make square tiles that are just full.
        strips = max(
            math.ceil(span / side),
            math.ceil(min(crowding, math.sqrt(crowding * span / min(spans)), span)),
        )
        if strips <= 1:
            yield box
        else:
            lower = scene.positions[blocks, axis] < box[axis] + span * (strips // 2) // strips
            pending += [blocks[~lower], blocks[lower]]


def batches(scene: Blocks, boxes: Iterable[Box]) -> Iterator[list[Box]]:
    batch: list[Box] = []
    points = 0
    for box in boxes:
        batch.append(box)
        points += scene.counts[scene.blocks_in(box)].sum()
        if points >= BATCH_POINTS or len(batch) == BATCH_TILES:
            yield batch
            batch, points = [], 0
    if batch:
        yield batch
