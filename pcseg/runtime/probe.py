"""A few small tiles, on which two ways of running a model must agree."""

from dataclasses import replace

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.model.card import Card
from pcseg.scene.inputs import network_inputs, prepare_object, prepare_tile
from pcseg.scene.scene import Scene
from pcseg.scene.tiling import tiles

Inputs = dict[str, np.ndarray]


def probe(card: Card, sample: Cloud | None = None, *, seed: int = 2, count: int = 3) -> Inputs:
    """From a generated scene by default. For a classifier, each tile stands in for an object."""
    cloud = _generated(seed, card) if sample is None else sample
    scene = Scene(cloud, card.grid_size)
    if not len(scene.counts):
        raise PcsegError("The sample holds no usable point. Give another --sample.")
    boxes = list(tiles(scene, (4 if card.task == "classify" else 6) * scene.block_size))[:count]
    if card.task == "segment":
        return network_inputs([prepare_tile(scene, box, card, margin=0) for box in boxes])
    pieces = [cloud[scene.rows_in(scene.blocks_in(box))] for box in boxes]
    return network_inputs([prepare_object(Scene(piece, card.grid_size), card) for piece in pieces])


def _generated(seed: int, card: Card) -> Cloud:
    from pcseg.synthetic import generate_scene  # which the CPU back end need not load

    cloud = generate_scene(seed, size=80, density=2)
    return replace(cloud, xyz=cloud.xyz * (card.grid_size / 0.5))
