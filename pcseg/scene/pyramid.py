"""Grid subsampling at doubling cell sizes.

Cells are kept in Morton order. The eight children of a cell are then adjacent, so each level
follows from the one below in a single pass, and neighbours in space are neighbours in memory.
"""

from typing import NamedTuple

import numpy as np

from pcseg.model.features import SHAPE_COLUMNS
from pcseg.scene.grouping import group
from pcseg_plugins.cpu.jit import exact_kernel, fast_kernel, index

_AXIS_CELLS = 2**21
_MOMENTS = 10  # the count, three sums and six sums of products
_NOISE = 0.02  # in cells of the finest grid; gives even a lone point a shape


class Level(NamedTuple):
    points: np.ndarray  # the barycentre of each occupied cell, in metres from the origin
    features: np.ndarray  # its shape, then the mean features of its points
    parents: np.ndarray  # the cell that holds each point, or each cell of the level below


def build_pyramid(
    xyz: np.ndarray,
    rows: np.ndarray,
    features: np.ndarray,
    origin: np.ndarray,
    grid_size: float,
    levels: int,
) -> list[Level]:
    """Subsample `xyz[rows]`. The origin is a corner of a cell at every level."""
    keys, parents = group(_morton_keys(xyz, rows, origin, grid_size), expected=len(rows) // 2)
    sums = np.zeros((len(keys), _MOMENTS + features.shape[1]))
    _add_points(xyz, rows, features, origin, parents, sums)
    pyramid = []
    for level in range(levels):
        if level:
            keys, parents, sums = _merge_siblings(keys, sums)
        points = np.empty((len(sums), 3), np.float32)
        described = np.empty((len(sums), SHAPE_COLUMNS + features.shape[1]), np.float32)
        _describe(sums, grid_size * 2**level, (_NOISE * grid_size) ** 2, points, described)
        pyramid.append(Level(points, described, parents))
    return pyramid


@exact_kernel
def _morton_keys(
    xyz: np.ndarray, rows: np.ndarray, origin: np.ndarray, grid_size: float
) -> np.ndarray:
    keys = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        key = np.int64(0)
        for axis in range(3):
            cell = np.floor((xyz[rows[i], axis] - origin[axis]) / grid_size) + _AXIS_CELLS // 2
            bits = np.int64(min(max(cell, 0), _AXIS_CELLS - 1))
            bits = (bits | bits << 32) & 0x001F00000000FFFF
            bits = (bits | bits << 16) & 0x001F0000FF0000FF
            bits = (bits | bits << 8) & 0x100F00F00F00F00F
            bits = (bits | bits << 4) & 0x10C30C30C30C30C3
            bits = (bits | bits << 2) & 0x1249249249249249
            key = key << 1 | bits
        keys[i] = key
    return keys


@exact_kernel
def _add_points(
    xyz: np.ndarray,
    rows: np.ndarray,
    features: np.ndarray,
    origin: np.ndarray,
    parents: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in range(len(rows)):
        row, cell = rows[i], index(parents[i])
        x, y, z = xyz[row, 0] - origin[0], xyz[row, 1] - origin[1], xyz[row, 2] - origin[2]
        moments = (1.0, x, y, z, x * x, y * y, z * z, x * y, x * z, y * z)
        for column in range(_MOMENTS):
            sums[cell, column] += moments[column]
        for column in range(index(features.shape[1])):
            sums[cell, index(_MOMENTS) + column] += features[i, column]


@exact_kernel
def _merge_siblings(keys: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, ...]:
    parents, merged_keys, count = np.empty(len(keys), np.int32), np.empty_like(keys), 0
    for i in range(len(keys)):
        count += i == 0 or keys[i] >> 3 != keys[i - 1] >> 3
        parents[i], merged_keys[count - 1] = count - 1, keys[i] >> 3
    merged = np.zeros((count, sums.shape[1]))
    for i in range(len(keys)):
        for column in range(sums.shape[1]):
            merged[index(parents[i]), column] += sums[i, column]
    return merged_keys[:count], parents, merged


@fast_kernel
def _describe(
    sums: np.ndarray, cell_size: float, noise: float, points: np.ndarray, features: np.ndarray
) -> None:
    """Shape comes from the invariants of the covariance, which need no eigenvalues."""
    for i in range(len(sums)):
        share = 1 / sums[i, 0]
        x, y, z = sums[i, 1] * share, sums[i, 2] * share, sums[i, 3] * share
        xx = max(sums[i, 4] * share - x * x, 0) + noise
        yy = max(sums[i, 5] * share - y * y, 0) + noise
        zz = max(sums[i, 6] * share - z * z, 0) + noise
        xy, xz = sums[i, 7] * share - x * y, sums[i, 8] * share - x * z
        yz = sums[i, 9] * share - y * z
        minor_x, minor_z = yy * zz - yz * yz, xx * yy - xy * xy
        volume = xx * minor_x - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
        area = max(minor_x + xx * zz - xz * xz + minor_z, noise * noise)
        length = xx + yy + zz
        points[i, 0], points[i, 1], points[i, 2] = x, y, z
        features[i, 0] = np.sqrt(share)
        for column, variance in enumerate((length, area / length, volume / area, zz)):
            features[i, 1 + column] = 4 * np.sqrt(np.sqrt(min(max(variance, 0) / cell_size**2, 1)))
        features[i, 5] = min(max(minor_z / area, 0), 1)  # the normal's z, squared
        for column in range(index(sums.shape[1] - _MOMENTS)):
            features[i, index(SHAPE_COLUMNS) + column] = sums[i, index(_MOMENTS) + column] * share
