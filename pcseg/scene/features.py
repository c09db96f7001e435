"""What the network is told about each point."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pcseg.card import Feature
from pcseg.scene import terrain
from pcseg.scene.blocks import PIXELS_PER_BLOCK, Box, Scene
from pcseg_plugins.cpu.jit import exact_kernel, fast_kernel, index

_HIGHEST = 60  # pixels; heights beyond this all look alike


def point_features(
    scene: Scene, box: Box, rows: np.ndarray, names: Sequence[Feature]
) -> np.ndarray:
    """One row of features for each of `rows`, which lie in `box`."""
    features = np.empty((len(rows), feature_count(names)), np.float32)
    column = 0
    for name in names:
        _GROUPS[name].fill(scene, box, rows, features, column)
        column += _GROUPS[name].columns
    return features


def feature_count(names: Sequence[Feature]) -> int:
    return sum(_GROUPS[name].columns for name in names)


def _heights(scene: Scene, box: Box, rows: np.ndarray, features: np.ndarray, column: int) -> None:
    side = PIXELS_PER_BLOCK
    floor, covered = scene.raster(scene.floors, box.grown(math.ceil(terrain.REACH / side)))
    near = box.grown(math.ceil(terrain.NEAR_REACH / side)).within(covered)
    x0, y0, x1, y1 = (np.subtract(near, covered[:2] * 2) * side).tolist()
    surfaces = np.stack(terrain.surfaces(floor, scene.pixel_size, np.s_[x0:x1, y0:y1]), axis=-1)
    _fill_heights(
        scene.cloud.xyz, scene.pixels_in(near, rows), rows,
        surfaces.reshape(-1, terrain.SURFACES), np.float32(scene.pixel_size), features, column,
    )  # fmt: skip


def _returns(scene: Scene, box: Box, rows: np.ndarray, features: np.ndarray, column: int) -> None:
    cloud = scene.cloud
    _fill_returns(
        cloud.return_number, cloud.number_of_returns, scene.has_returns, rows, features, column
    )


class _Group(NamedTuple):
    columns: int
    fill: Callable[[Scene, Box, np.ndarray, np.ndarray, int], None]


_GROUPS: dict[Feature, _Group] = {
    "heights": _Group(terrain.SURFACES, _heights),
    "returns": _Group(3, _returns),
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
