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


def point_features(scene: Scene, box: Box, rows: np.ndarray, card: Card) -> np.ndarray:
    """One row of features for each of `rows`, which lie in `box`."""
    features = np.empty((len(rows), card.feature_columns), np.float32)
    column = 0
    for name in card.features:
        _FILLERS[name](scene, box, rows, features, column)
        column += FEATURES[name].columns
    for field in card.fields:
        values = scene.cloud.field_or_nan(field.name)[rows]
        columns = field_columns(values, field, scene.whole.sample)
        features[:, column : (column := column + FIELD_COLUMNS)] = columns
    return features


def _floor_around(
    scene: Scene, box: Box, feature: Feature
) -> tuple[np.ndarray, Box, tuple[slice, slice]]:
    """The raster of lowest points within the feature's reach, and the part near the box."""
    side, whole = PIXELS_PER_BLOCK, scene.whole
    floor, covered = whole.raster(whole.floors, box.grown(in_blocks(FEATURES[feature].reach)))
    near = box.grown(math.ceil(terrain.NEAR_REACH / side)).within(covered)
    x0, y0, x1, y1 = (np.subtract(near, covered[:2] * 2) * side).tolist()
    return floor, near, np.s_[x0:x1, y0:y1]


def _heights(scene: Scene, box: Box, rows: np.ndarray, features: np.ndarray, column: int) -> None:
    floor, near, window = _floor_around(scene, box, "heights")
    surfaces = np.stack(terrain.surfaces(floor, scene.pixel_size, window), axis=-1)
    _fill_heights(
        scene.cloud.xyz, scene.pixels_in(near, rows), rows,
        surfaces.reshape(-1, terrain.SURFACES), np.float32(scene.pixel_size), features, column,
    )  # fmt: skip


def _walls(scene: Scene, box: Box, rows: np.ndarray, features: np.ndarray, column: int) -> None:
    floor, near, window = _floor_around(scene, box, "walls")
    climbs = np.sqrt(np.minimum(walls.climbs(floor, scene.pixel_size, window), _HIGHEST)) / 2
    climbs = climbs.repeat(walls.POOLING, axis=0).repeat(walls.POOLING, axis=1)
    _fill_pixels(scene.pixels_in(near, rows), climbs.reshape(-1, walls.SUMMARIES), features, column)


def _relief(scene: Scene, box: Box, rows: np.ndarray, features: np.ndarray, column: int) -> None:
    floor, near, window = _floor_around(scene, box, "relief")
    pixels = scene.pixels_in(near, rows)
    fill_relief(
        scene.cloud.xyz, rows, pixels, floor[window].copy(), scene.pixel_size, features, column
    )


def _returns(scene: Scene, box: Box, rows: np.ndarray, features: np.ndarray, column: int) -> None:
    cloud = scene.cloud
    _fill_returns(
        cloud.return_number,
        cloud.number_of_returns,
        scene.whole.has_returns,
        rows,
        features,
        column,
    )


_FILLERS: dict[Feature, Callable[[Scene, Box, np.ndarray, np.ndarray, int], None]] = {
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
