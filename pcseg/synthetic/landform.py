"""The bare earth, as a raster: a smooth landform and what water and people did to it."""

import math

import numpy as np

from pcseg.synthetic.geometry import Rect

MARGIN = 16.0  # oblique pulses land outside the scene

Window = tuple[slice, slice]


class Terrain:
    def __init__(self, rng: np.random.Generator, size: float) -> None:
        self.rng, self.size = rng, size
        self.cell = max(0.4, size / 500)
        self.axis = np.arange(-MARGIN, size + MARGIN, self.cell)
        self.landform = self._landform()
        self.heights = self.landform.copy()
        if rng.random() < 0.4:
            self._terrace(step=rng.uniform(0.8, 3))
        if rng.random() < 0.15:
            self.heights -= rng.uniform(5, 10) * self.patches(70, 0.2)
            self._terrace(step=rng.uniform(3, 8))
        for _ in range(rng.poisson(size / 100)):
            self._dig_earthwork()
        self._roughen()

    def noise(self, scale: float) -> np.ndarray:
        """A smooth raster of unit variance, with bumps about `scale` metres across."""
        knots = np.arange(self.axis[0] - scale, self.axis[-1] + scale, scale / 2)
        weights = np.exp(-np.minimum(((self.axis[:, None] - knots) * 2 / scale) ** 2, 50))
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        return weights @ self.rng.standard_normal((len(knots), len(knots))) @ weights.T

    def patches(self, scale: float, cover: float) -> np.ndarray:
        """A raster that is zero except on a share `cover`, where it rises to one."""
        noise = self.noise(scale) + 0.25 * self.noise(scale / 4)
        return np.clip(2 * (noise - np.quantile(noise[::5, ::5], 1 - cover)), 0, 1)

    def nearest(self, raster: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        i, j = ((self._index(value) + 0.5).astype(np.intp) for value in (x, y))
        return raster.take(i * len(raster) + j)

    def interpolate(self, raster: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        u, v = self._index(x), self._index(y)
        i, j = u.astype(np.intp), v.astype(np.intp)
        corner = i * len(raster) + j
        west, east = (
            raster.take(row) * (j + 1 - v) + raster.take(row + 1) * (v - j)
            for row in (corner, corner + len(raster))
        )
        return west + (east - west) * (u - i)

    def cell_of(self, rect: Rect) -> tuple[int, int]:
        last = len(self.axis) - 1
        i, j = round((rect.x + MARGIN) / self.cell), round((rect.y + MARGIN) / self.cell)
        return min(max(i, 0), last), min(max(j, 0), last)

    def under(self, rect: Rect) -> float:
        """The height at the rectangle's centre."""
        return self.heights.item(self.cell_of(rect))

    def around(self, rect: Rect, reach: float) -> tuple[Window, np.ndarray, np.ndarray]:
        """The cells near a rectangle, how far outside it they are, and how far along it."""
        radius = math.hypot(rect.length, rect.width) / 2 + reach
        rows, columns = (
            slice(*self.axis.searchsorted((value - radius, value + radius))) for value in rect[:2]
        )
        x, y = self.axis[rows, None] - rect.x, self.axis[columns] - rect.y
        cos, sin = math.cos(rect.angle), math.sin(rect.angle)
        along, across = x * cos + y * sin, y * cos - x * sin
        outside = np.maximum(abs(along) - rect.length / 2, abs(across) - rect.width / 2)
        return (rows, columns), outside, along

    def level(self, rect: Rect, height: float, bank: float, grade: float = 0.0) -> None:
        """Cut and fill to a plane, which meets the old surface over `bank` metres."""
        window, outside, along = self.around(rect, bank)
        weight = np.clip(1 - outside / bank, 0, 1)
        self.heights[window] += weight * (height + grade * along - self.heights[window])

    def _index(self, coordinate: np.ndarray) -> np.ndarray:
        return np.clip((coordinate + MARGIN) / self.cell, 0, len(self.axis) - 1.001)

    def _ramp(self) -> tuple[np.ndarray, np.ndarray]:
        """Coordinates about the centre, in a random orientation."""
        angle, offset = self.rng.uniform(0, math.tau), self.axis - self.size / 2
        cos, sin = offset * math.cos(angle), offset * math.sin(angle)
        return cos[:, None] + sin, cos - sin[:, None]

    def _landform(self) -> np.ndarray:
        rng = self.rng
        scale = rng.uniform(70, 250)
        hills = self.noise(scale) + 0.1 * self.noise(scale / 3)
        if rng.random() < 0.35:  # ridges, or valleys
            hills = np.hypot(hills, 0.1) * rng.choice([-1, 1])
        surface = hills * scale / 2 + self._ramp()[0] * rng.uniform(0, 2)
        slopes = np.hypot(*np.gradient(surface[::4, ::4], 4 * self.cell))
        steepest = math.tan(math.radians(0.3 + 37 * rng.random() ** 1.3))
        surface *= steepest / np.quantile(slopes, 0.85)
        return surface - surface.min() + rng.uniform(10, 300)

    def _terrace(self, step: float) -> None:
        level, fraction = np.divmod(self.heights / step, 1)
        riser, tread = self.rng.uniform(0.03, 0.3), self.rng.uniform(0, 0.3)
        stairs = tread * fraction + (1 - tread) * np.clip((fraction - 0.5) / riser + 0.5, 0, 1)
        where = self.patches(100, self.rng.uniform(0.3, 0.95))
        self.heights += where * (step * (level + stairs) - self.heights)

    def _dig_earthwork(self) -> None:
        """A winding ditch, bank, cutting or embankment."""
        rng = self.rng
        along, across = self._ramp()
        bends = rng.uniform(0, 15) * np.sin(along / rng.uniform(25, 90) + rng.uniform(0, math.tau))
        distance = abs(across + bends - rng.uniform(-0.5, 0.5) * self.size)
        depth = 0.4 + 5 * rng.random() ** 2
        flank = (distance - depth * rng.uniform(0.2, 2)) * rng.uniform(0.4, 1.1)
        self.heights += rng.choice([-1, 1]) * np.clip(depth - flank, 0, depth)

    def _roughen(self) -> None:
        rng = self.rng
        bumps = 0.2 * self.noise(14) + 0.07 * self.noise(4.5) + 0.03 * self.noise(3 * self.cell)
        rocky = rng.uniform(0, 4) * rng.random() * self.patches(50, 0.3)
        self.heights += bumps * (rng.uniform(0.1, 1) + rocky)
        if rng.random() < 0.2:  # outcrops: tall and steep like houses, but ground
            crags = abs(self.noise(12) + 0.35 * self.noise(4))
            self.heights += rng.uniform(1, 3.5) * crags * self.patches(45, 0.15)
