"""What the network is told about each point."""

import math
from collections.abc import Callable

import numpy as np

from pcseg.model.card import Card
from pcseg.model.features import FEATURES, FIELD_COLUMNS, Feature
from pcseg.scene import terrain, walls
from pcseg.scene.blocks import PIXELS_PER_BLOCK, Box, in_blocks
from pcseg.scene.fields import field_columns
from pcseg.scene.relief import fill_relief
from pcseg.scene.scene import Scene
from pcseg_plugins.cpu.jit import exact_kernel, fast_kernel, index

_HIGHEST = 60  # pixels; heights beyond this all look alike


class _Surroundings:
    """The raster of lowest points around some rows, which all the features share."""

    def __init__(self, scene: Scene, box: Box, rows: np.ndarray, reach: int) -> None:
        side, whole = PIXELS_PER_BLOCK, scene.whole
        self.scene, self.rows = scene, rows
        self.floor, covered = whole.raster(whole.floors, box.grown(in_blocks(reach)))
        near = box.grown(math.ceil(terrain.NEAR_REACH / side)).within(covered)
        x0, y0, x1, y1 = (np.subtract(near, covered[:2] * 2) * side).tolist()
        self.near = np.s_[x0:x1, y0:y1]  # the part of the raster that holds the rows
        self.pixels = scene.pixels_in(near, rows)  # their places in that part


def point_features(scene: Scene, box: Box, rows: np.ndarray, card: Card) -> np.ndarray:
    """One row of features for each of `rows`, which fill the blocks of `box`."""
    features, column = np.empty((len(rows), card.feature_columns), np.float32), 0
    if card.features:
        around = _Surroundings(scene, box, rows, card.feature_reach)
    for name in card.features:
        _FILLERS[name](around, features, column)
        column += FEATURES[name].columns
    for field in card.fields:
        values = scene.cloud.field_or_nan(field.name)[rows]
        columns = field_columns(values, field, scene.whole.sample)
        features[:, column : (column := column + FIELD_COLUMNS)] = columns
    return features


def _heights(around: _Surroundings, features: np.ndarray, column: int) -> None:
    scene = around.scene
    surfaces = np.stack(terrain.surfaces(around.floor, scene.pixel_size, around.near), axis=-1)
    _fill_heights(
        scene.cloud.xyz, around.pixels, around.rows, surfaces.reshape(-1, terrain.SURFACES),
        np.float32(scene.pixel_size), features, column,
    )  # fmt: skip


def _walls(around: _Surroundings, features: np.ndarray, column: int) -> None:
    climbs = walls.climbs(around.floor, around.scene.pixel_size, around.near)
    climbs = np.sqrt(np.minimum(climbs, _HIGHEST)) / 2
    climbs = climbs.repeat(walls.POOLING, axis=0).repeat(walls.POOLING, axis=1)
    _fill_pixels(around.pixels, climbs.reshape(-1, walls.SUMMARIES), features, column)


def _relief(around: _Surroundings, features: np.ndarray, column: int) -> None:
    scene, floor = around.scene, around.floor[around.near].copy()
    fill_relief(
        scene.cloud.xyz, around.rows, around.pixels, floor, scene.pixel_size, features, column
    )


def _returns(around: _Surroundings, features: np.ndarray, column: int) -> None:
    cloud, has_returns = around.scene.cloud, around.scene.whole.has_returns
    _fill_returns(
        cloud.return_number, cloud.number_of_returns, has_returns, around.rows, features, column
    )


_FILLERS: dict[Feature, Callable[[_Surroundings, np.ndarray, int], None]] = {
    "heights": _heights,
    "returns": _returns,
    "walls": _walls,
    "relief": _relief,
}


@fast_kernel
def _fill_heights(
    xyz: np.ndarray,
    pixels: np.ndarray,
    rows: np.ndarray,
    surfaces: np.ndarray,
    pixel_size: np.float32,
    features: np.ndarray,
    column: int,
) -> None:
    """Roughly the signed square root: centimetres count near the surface, metres far above it."""
    for i in range(len(rows)):
        z = np.float32(xyz[rows[i], 2])
        for surface in range(terrain.SURFACES):
            height = (z - surfaces[pixels[i], surface]) / pixel_size
            height = height if abs(height) < np.inf else np.float32(0)
            height = min(max(height, np.float32(-_HIGHEST)), np.float32(_HIGHEST))
            features[i, index(column + surface)] = height / np.sqrt(abs(height) + np.float32(0.1))


@exact_kernel
def _fill_pixels(pixels: np.ndarray, image: np.ndarray, features: np.ndarray, column: int) -> None:
    for i in range(len(pixels)):
        for band in range(walls.SUMMARIES):
            features[i, index(column + band)] = image[pixels[i], band]


@exact_kernel
def _fill_returns(
    return_number: np.ndarray,
    number_of_returns: np.ndarray,
    has_returns: bool,
    rows: np.ndarray,
    features: np.ndarray,
    column: int,
) -> None:
    for i in range(len(rows)):
        number, total = return_number[rows[i]], number_of_returns[rows[i]]
        known = has_returns & (number > 0) & (number <= total)
        features[i, index(column)] = known
        features[i, index(column + 1)] = known & (number > 1)
        features[i, index(column + 2)] = known & (number < total)
