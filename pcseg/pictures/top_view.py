"""A scan from above, shaded by its relief."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from pcseg.core.cloud import Cloud
from pcseg.pictures.colours import RIGHT, WRONG
from pcseg.pictures.drawing import PAPER
from pcseg.scene.measures import measure

_POINTS_PER_PIXEL = 1.3
_NEIGHBOURS = ((0, 1), (1, 0), (0, -1), (-1, 0))


class TopView:
    """`side` is the longer side of its pictures, in pixels. Far strays are left out."""

    def __init__(self, cloud: Cloud, side: int) -> None:
        rows = np.flatnonzero((np.abs(cloud.xyz) < 1e9).all(axis=1))
        xy = cloud.xyz[rows, :2] if len(rows) else np.zeros((1, 2))
        low, high = np.quantile(xy, [0.002, 0.998], axis=0, method="nearest")
        room = 0.05 * max(high - low)
        low, high = np.maximum(low - room, xy.min(axis=0)), np.minimum(high + room, xy.max(axis=0))
        density = measure(cloud.sample(50_000 / max(len(cloud), 1)), len(cloud)).density or 1
        width = max(*(high - low), 0.01)
        self._cell = np.clip((_POINTS_PER_PIXEL / density) ** 0.5, width / side, width / 8)
        self._corner = np.array([low[0], high[1]])
        columns, lines = ((high - low) / self._cell).astype(int) + 1
        self.pixel_size = self._cell * max(columns, lines) / side  # metres, in the pictures
        self._shape = lines, columns
        self.size = tuple(max(1, round(n * self._cell / self.pixel_size)) for n in (columns, lines))

        x, y = np.floor((xy[: len(rows)] - self._corner) / [self._cell, -self._cell]).astype(int).T
        inside = (x >= 0) & (x < columns) & (y >= 0) & (y < lines)
        self._rows, self._cells = rows[inside], (y * columns + x)[inside]
        rising = np.argsort(cloud.xyz[self._rows, 2])
        top = np.full(lines * columns, -1)
        top[self._cells[rising]] = self._rows[rising]
        self._top = _closed(_closed(top.reshape(self._shape)))
        self._light = _light(np.append(cloud.xyz[:, 2], np.nan)[self._top] / self._cell)

    def place(self, x: Any, y: Any) -> tuple[Any, Any]:
        """Where a point of the scan, or each of many, is in the pictures."""
        return (x - self._corner[0]) / self.pixel_size, (self._corner[1] - y) / self.pixel_size

    def densities(self, weights: np.ndarray) -> np.ndarray:
        """For each cell, the weight of the points to a m2 of the 3 x 3 cells around it."""
        sums = np.bincount(self._cells, weights[self._rows], self._top.size).reshape(self._shape)
        sums, seen = (
            sliding_window_view(np.pad(image, 1), (3, 3)).sum(axis=(2, 3))
            for image in (sums, self._top >= 0)
        )
        return sums / np.maximum(seen, 1) / self._cell**2

    def without_voids(self, image: Image.Image) -> Image.Image:
        """Blank where there are no points."""
        mask = Image.fromarray(self._top >= 0).resize(image.size)
        return Image.composite(image, Image.new(image.mode, image.size, "white"), mask)

    def of_cells(self, colours: np.ndarray) -> Image.Image:
        return self._image(colours, np.ones(self._shape))

    def of_colours(self, colours: np.ndarray) -> Image.Image:
        """Each place takes the colour of its highest point."""
        return self._image(np.vstack([colours, PAPER])[self._top], self._light)

    def of_errors(self, wrong: np.ndarray) -> Image.Image:
        """The more of a place's points are wrong, the redder, even if they lie under others."""
        counts = (np.bincount(self._cells, w, self._top.size) for w in (wrong[self._rows], None))
        share = np.sqrt(next(counts) / np.maximum(next(counts), 1)).reshape(*self._shape, 1)
        return self._image(share * WRONG + (1 - share) * RIGHT, (1 + self._light) / 2)

    def _image(self, colours: np.ndarray, light: np.ndarray) -> Image.Image:
        pixels = np.where(self._top[..., None] < 0, PAPER, colours * light[..., None])
        image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        return image.resize((self.size[0], self.size[1]), Image.Resampling.BICUBIC)


def _shifted(image: np.ndarray, by: tuple[int, int]) -> np.ndarray:
    padded = np.pad(image, 1, mode="edge")
    return padded[1 + by[0] :, 1 + by[1] :][: image.shape[0], : image.shape[1]]


def _closed(top: np.ndarray) -> np.ndarray:
    """An empty pixel with two neighbours or more takes the point of one."""
    around = np.stack([_shifted(top, by) for by in _NEIGHBOURS])
    return np.where((top < 0) & ((around >= 0).sum(axis=0) >= 2), around.max(axis=0), top)


def _light(z: np.ndarray) -> np.ndarray:
    """From the north-west, and darker at the foot of whatever is higher. `z` is in pixels."""
    east, south, west, north = (np.nan_to_num(_shifted(z, by) - z) for by in _NEIGHBOURS)
    facing = ((east - west) + (south - north)) / 2
    steepness = np.sqrt(1 + ((east - west) ** 2 + (south - north) ** 2) / 4)
    hollow = np.log1p(np.maximum([east, south, west, north], 0)).mean(axis=0)
    return (0.74 + 0.26 * (1 + 0.8 * facing) / steepness) * (0.72 + 0.28 * np.exp(-hollow)) * 1.04
