"""One tile of each raster."""

import math
from collections.abc import Collection

import numpy as np

from pcseg.products.coverage import Coverage
from pcseg.products.grid import Grid, shape_of
from pcseg.products.scenes import LabelledScene, is_ground
from pcseg.products.terrain import terrain
from pcseg.scene.blocks import Box
from pcseg_plugins.cpu.jit import exact_kernel, index

_FILLED_SPACINGS = 2  # how far the surface is carried into pixels that no point fell in
_MOST_FILLED = 32  # pixels


def raster_tile(
    scene: LabelledScene, coverage: Coverage, grid: Grid, names: Collection[str], box: Box
) -> dict[str, np.ndarray]:
    """Heights are in metres, or NaN. A tile outside the scan has no rasters."""
    if not (inside := coverage.inside(grid, box.grown(1))).any():
        return {}
    ground = terrain(scene.store, is_ground, grid, box.grown(1), inside)
    tile = {"dtm": ground[1:-1, 1:-1]}
    if "hillshade" in names:
        tile["hillshade"] = hillshade(ground, *grid)
    if "dsm" in names or "chm" in names:
        tile["dsm"] = _surface(scene, grid, box, inside[1:-1, 1:-1], tile["dtm"])
        tile["chm"] = np.maximum(tile["dsm"] - tile["dtm"], 0)
    return {name: tile[name] for name in names}


def _surface(
    scene: LabelledScene, grid: Grid, box: Box, inside: np.ndarray, ground: np.ndarray
) -> np.ndarray:
    """Each pixel's highest point. A void too wide to fill, such as water, takes the ground."""
    margin = min(math.ceil(_FILLED_SPACINGS * scene.spacing / min(grid)), _MOST_FILLED)
    wider, own = box.grown(margin), np.s_[margin:-margin, margin:-margin]
    xyz = scene.store.window(grid.blocks(wider, scene.store)).scene.cloud.xyz
    tops = np.full(shape_of(wider), np.nan, np.float32)
    _raise_tops(xyz, grid.pixels(xyz, wider), tops.ravel())
    filled = tops
    for _ in range(margin):
        filled = _spread(filled)
    filled = np.where(np.isnan(filled[own]), ground, filled[own])
    return np.where(inside, filled, tops[own])


@exact_kernel
def _raise_tops(xyz: np.ndarray, pixels: np.ndarray, tops: np.ndarray) -> None:
    for row in range(len(xyz)):
        if pixels[row] >= 0:
            top, z = tops[index(pixels[row])], np.float32(xyz[row, 2])
            tops[index(pixels[row])] = top if top > z else z


@exact_kernel
def _spread(image: np.ndarray) -> np.ndarray:
    """An empty pixel takes the mean of the eight around it."""
    spread = image.copy()
    for x in range(1, image.shape[0] - 1):
        for y in range(1, image.shape[1] - 1):
            if np.isnan(image[x, y]):
                total, count = 0.0, 0
                for i in range(x - 1, x + 2):
                    for j in range(y - 1, y + 2):
                        if not np.isnan(image[i, j]):
                            total, count = total + image[i, j], count + 1
                spread[x, y] = total / count
    return spread


@exact_kernel
def hillshade(z: np.ndarray, dx: float, dy: float) -> np.ndarray:
    """Horn's slopes, lit from 45 degrees up in the north-west: 1 to 255, and 0 for no data.

    The image loses a pixel on each side.
    """
    shade = np.zeros((z.shape[0] - 2, z.shape[1] - 2), np.uint8)
    for x in range(shade.shape[0]):
        for y in range(shade.shape[1]):
            middle, east, north = z[x + 1, y + 1], 0.0, 0.0
            if np.isnan(middle):
                continue
            for i in range(-1, 2):
                for j in range(-1, 2):
                    rise = z[x + 1 + i, y + 1 + j] - middle
                    if not np.isnan(rise):
                        east, north = (
                            east + rise * i * (2 - abs(j)),
                            north + rise * j * (2 - abs(i)),
                        )
            east, north = east / (8 * dx), north / (8 * dy)
            light = (0.5**0.5 + (east - north) / 2) / np.sqrt(1 + east * east + north * north)
            shade[x, y] = 1.5 + 254 * max(light, 0.0)
    return shade
