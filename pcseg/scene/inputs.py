"""The tensors that a network takes. Training and prediction both build them here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcseg.model.card import Card
from pcseg.scene.blocks import GRID_OFFSET, Box
from pcseg.scene.features import point_features
from pcseg.scene.pyramid import Level, build_pyramid
from pcseg.scene.scene import Scene
from pcseg_plugins.cpu.jit import fast_kernel, index

_EVEN_STEPS = np.sqrt([2, 3, 5, 7])  # their multiples never repeat a fraction


@dataclass(frozen=True)
class Tile:
    rows: np.ndarray  # the points to label; those of the margin only feed the pyramid
    point_features: np.ndarray
    pyramid: list[Level]


def prepare_tile(scene: Scene, box: Box, card: Card, margin: float, turn: int = 0) -> Tile:
    """Each `turn` but 0 sees the tile rotated and shifted, in the same way as every other tile."""
    context = box.grown(math.ceil(margin / scene.block_size))
    core = scene.blocks_in(box)
    around = np.setdiff1d(scene.blocks_in(context), core, assume_unique=True)
    rows, labelled = scene.rows_in(np.concatenate([core, around])), scene.counts[core].sum()
    features = point_features(scene, context, rows, card)
    xyz, middle = scene.cloud.xyz, _middle(scene, box)
    coarsest = scene.grid_size * 2 ** (card.levels - 1)
    angle, *shift = turn * _EVEN_STEPS % 1
    if turn:
        cos, sin = np.cos(2 * np.pi * angle), np.sin(2 * np.pi * angle)
        rotation = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        xyz, middle = xyz @ rotation, middle @ rotation
    # A corner of the world's coarsest grid close to the tile, so that float32 is enough.
    origin = (np.floor(middle / coarsest) + shift) * coarsest + GRID_OFFSET
    return _tile(xyz, rows, labelled, features, origin, card)


def prepare_object(scene: Scene, card: Card) -> Tile:
    """A whole cloud to classify, centred on its median, which a stray cannot move."""
    rows, box = np.flatnonzero(scene.block_of_point >= 0), Box.around(scene.positions)
    features = point_features(scene, box, rows, card)
    origin = np.median(scene.cloud.xyz[rows], axis=0) + GRID_OFFSET
    return _tile(scene.cloud.xyz, rows, len(rows), features, origin, card)


def network_inputs(tiles: Sequence[Tile]) -> dict[str, np.ndarray]:
    """Lay the tiles end to end."""
    inputs = {"point_features": _join([tile.point_features for tile in tiles])}
    for number, levels in enumerate(zip(*(tile.pyramid for tile in tiles), strict=True)):
        splits = np.cumsum([0, *(len(level.points) for level in levels)], dtype=np.int32)
        parents = [level.parents + first for level, first in zip(levels, splits, strict=False)]
        inputs[f"points{number}"] = _join([level.points for level in levels])
        inputs[f"features{number}"] = _join([level.features for level in levels])
        inputs[f"parents{number}"] = _join(parents)
        inputs[f"splits{number}"] = splits
    return inputs


def _tile(
    xyz: np.ndarray,
    rows: np.ndarray,
    labelled: int,
    features: np.ndarray,
    origin: np.ndarray,
    card: Card,
) -> Tile:
    finest, *coarser = build_pyramid(xyz, rows, features, origin, card.grid_size, card.levels)
    own = np.empty((labelled, 3 + features.shape[1]), np.float32)
    _with_offsets(xyz, rows, features, origin, finest.points, finest.parents, card.grid_size, own)
    finest = finest._replace(parents=finest.parents[:labelled])
    return Tile(rows[:labelled], own, [finest, *coarser])


def _join(arrays: list[np.ndarray]) -> np.ndarray:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _middle(scene: Scene, box: Box) -> np.ndarray:
    x, y = (box.x0 + box.x1) / 2 * scene.block_size, (box.y0 + box.y1) / 2 * scene.block_size
    floors = scene.whole.floors[scene.whole.blocks_in(box)]
    return np.array([x, y, np.median(floors[np.isfinite(floors)])])


@fast_kernel
def _with_offsets(
    xyz: np.ndarray,
    rows: np.ndarray,
    features: np.ndarray,
    origin: np.ndarray,
    cells: np.ndarray,
    parents: np.ndarray,
    grid_size: float,
    output: np.ndarray,
) -> None:
    for i in range(len(output)):
        for axis in range(3):
            offset = xyz[rows[i], axis] - origin[axis] - cells[index(parents[i]), axis]
            output[i, axis] = min(max(offset / grid_size, -1), 1) * 4
        for column in range(index(features.shape[1])):
            output[i, index(3) + column] = features[i, column]
