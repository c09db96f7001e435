"""The heart of prediction: tiles in, logits of their points out."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np

from pcseg.parallel import map_ahead
from pcseg.runtime import Runner, TooLarge
from pcseg.scene.blocks import Box, Scene
from pcseg.scene.inputs import Tile, network_inputs, prepare_tile
from pcseg.scene.tiling import BATCH_TILES, batches

Logits = tuple[np.ndarray, np.ndarray]  # the rows of some points in the cloud, and their logits


def logits_of(
    scene: Scene, boxes: Iterable[Box], runner: Runner, threads: int | None = None
) -> Iterator[Logits]:
    def prepare(batch: list[Box]) -> list[Tile]:
        return [prepare_tile(scene, box, runner.card, runner.card.margin) for box in batch]

    small = batches(scene, boxes)
    if runner.budget is None:
        return map_ahead(lambda batch: _run(runner, prepare(batch)), small, threads)
    # All the threads prepare tiles, while one more feeds the GPU with larger batches of them.
    tiles = chain.from_iterable(map_ahead(prepare, small, threads))
    return chain.from_iterable(map_ahead(partial(_run_what_fits, runner), _fill(runner, tiles), 1))


def _run(runner: Runner, tiles: list[Tile]) -> Logits:
    return np.concatenate([tile.rows for tile in tiles]), runner.run(network_inputs(tiles))


def _run_what_fits(runner: Runner, tiles: list[Tile]) -> list[Logits]:
    """A batch that is too large halves the budget, for itself and for all that follow."""
    results = []
    for batch in _fill(runner, tiles):
        try:
            results.append(_run(runner, batch))
        except TooLarge:
            if len(batch) == 1:
                raise
            runner.budget = sum(map(_cost, batch)) // 2
            results += _run_what_fits(runner, batch)
    return results


def _fill(runner: Runner, tiles: Iterable[Tile]) -> Iterator[list[Tile]]:
    batch: list[Tile] = []
    for tile in tiles:
        over = sum(map(_cost, [*batch, tile])) > (runner.budget or 0)
        if batch and (over or len(batch) == BATCH_TILES):
            yield batch
            batch = []
        batch.append(tile)
    if batch:
        yield batch


def _cost(tile: Tile) -> int:
    """The margin's cells can outnumber the points to label."""
    return max(len(tile.rows), len(tile.pyramid[0].points))
