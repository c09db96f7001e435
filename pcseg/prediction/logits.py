"""The heart of prediction: tiles in, logits of their points out."""

from collections.abc import Iterable, Iterator

import numpy as np

from pcseg.parallel import map_ahead
from pcseg.runtime import Runner
from pcseg.scene.blocks import Box, Scene
from pcseg.scene.inputs import network_inputs, prepare_tile
from pcseg.scene.tiling import batches


def logits_of(
    scene: Scene, boxes: Iterable[Box], runner: Runner, threads: int | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each batch, the rows of its points in the cloud and their logits."""

    def run(batch: list[Box]) -> tuple[np.ndarray, np.ndarray]:
        tiles = [prepare_tile(scene, box, runner.card, runner.card.margin) for box in batch]
        return np.concatenate([tile.rows for tile in tiles]), runner.run(network_inputs(tiles))

    return map_ahead(run, batches(scene, boxes), threads)
