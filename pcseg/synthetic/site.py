"""A place under construction."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pcseg.synthetic.geometry import Code, Rect, Shape, Solids
from pcseg.synthetic.landform import Terrain


class Site:
    def __init__(self, rng: np.random.Generator, terrain: Terrain) -> None:
        self.rng, self.terrain, self.size = rng, terrain, terrain.size
        self.built = np.zeros_like(terrain.heights, bool)
        self.paved = np.zeros_like(self.built)
        self.sag = 0.05 * rng.random() ** 2 * terrain.noise(2.5)  # no real roof is a perfect plane
        self.streets: list[Rect] = []
        self.car_parks: list[Rect] = []
        self.fences: list[Rect] = []
        self.hedges: list[Rect] = []
        self.tree_rows: list[Rect] = []
        self._solids: dict[Shape, list[tuple[float, ...]]] = defaultdict(list)

    def uniform(self, low: float, high: float) -> float:
        """Much quicker than the generator's own, for one number."""
        return low + (high - low) * self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick[T](self, options: Sequence[T]) -> T:
        return options[int(self.uniform(0, len(options)))]

    def somewhere_on(self, rect: Rect, length: float, width: float) -> Rect:
        """An aligned rectangle that lies inside `rect`, as far as it fits."""
        along, across = max(0, 1 - length / rect.length), max(0, 1 - width / rect.width)
        return rect.part(self.uniform(-along, along), self.uniform(-across, across), length, width)

    def scatter(self, count: float, likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of `count` random places, those kept by a raster of probabilities."""
        x, y = self.rng.uniform(-4, self.size + 4, (2, int(count)))
        kept = self.rng.random(len(x)) < self.terrain.nearest(likelihood, x, y)
        return x[kept], y[kept]

    def reaches(self, rect: Rect) -> bool:
        """Whether any of the rectangle may be in the scene."""
        offset = max(abs(rect.x - self.size / 2), abs(rect.y - self.size / 2))
        return offset < (self.size + rect.length + rect.width) / 2

    def mark(self, raster: np.ndarray, rect: Rect) -> None:
        window, outside, _ = self.terrain.around(rect, 0)
        raster[window] |= outside < 0

    def add(
        self, shape: Shape, rect: Rect, bottom: float, height: float, code: Code = Code.BUILDING
    ) -> None:
        self._solids[shape].append((*rect, bottom, height, code))

    def solids(self) -> dict[Shape, Solids]:
        return {shape: Solids(*np.array(rows).T) for shape, rows in self._solids.items()}
