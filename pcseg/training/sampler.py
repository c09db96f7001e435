"""Drawing batches of crops, evenly over surveys and classes rather than over points."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from pcseg.card import Card
from pcseg.errors import PcsegError
from pcseg.scene.blocks import CELLS_PER_BLOCK, Box, Scene
from pcseg.scene.inputs import Tile, prepare_tile
from pcseg.training.augment import augment, share_to_keep
from pcseg.training.config import Config, Survey
from pcseg.training.course import Batch, fill_batch
from pcseg.training.dataset import Example, generated_example

_CENTRES = 2_000  # candidate centres of crops in each scan
_TERRAIN_BLOCKS = 5  # of context around a crop
_SPARSEST = 0.06  # points in the area of a cell, below which nothing is thinned
_STEPS_PER_GENERATED_SCENE = 6
_GENERATED_POOL = 48


@dataclass(frozen=True)
class _Source:
    scene: Scene
    allowed: np.ndarray  # empty in the held-out areas
    centres: np.ndarray


class Sampler:
    """A batch depends only on the seed and the step, so a resumed run sees the same data."""

    def __init__(self, examples: Sequence[Example], card: Card, config: Config) -> None:
        self._card, self._config = card, config
        sources = [(example.survey, _as_source(example)) for example in examples]
        sources = [(survey, source) for survey, source in sources if len(source.centres)]
        if not sources:
            raise PcsegError("No training point belongs to any of the classes. Check --config.")
        self._sources = [source for _, source in sources]
        sizes = [len(source.scene.counts) ** 0.35 for source in self._sources]
        totals: Counter[str] = Counter()
        for (survey, _), size in zip(sources, sizes, strict=True):
            totals[survey] += size
        odds = np.array([
            config.surveys.get(survey, Survey()).weight * size / totals[survey]
            for (survey, _), size in zip(sources, sizes, strict=True)
        ])  # fmt: skip
        self._odds = odds / odds.sum()
        self._generated = lru_cache(2 * _GENERATED_POOL)(
            lambda number: _as_source(generated_example(config.seed * 2**32 + 1000 + number, card))
        )

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng([self._config.seed, step])
        crops = (self._crop(self._pick(step, rng), rng) for _ in itertools.count())
        return fill_batch(filter(None, crops), self._config.batch_cells, len(self._card.classes))

    def _pick(self, step: int, rng: np.random.Generator) -> _Source:
        if rng.random() < self._config.generated_share:
            # Making a scene costs more than a step, so each serves for a while.
            oldest = step // _STEPS_PER_GENERATED_SCENE
            source = self._generated(oldest + int(rng.integers(_GENERATED_POOL)))
            if len(source.centres):
                return source
        return self._sources[rng.choice(len(self._sources), p=self._odds)]

    def _crop(self, source: _Source, rng: np.random.Generator) -> tuple[Tile, np.ndarray] | None:
        scene, centre = source.scene, rng.choice(source.centres)
        home = Box.around(scene.positions[scene.block_of_point[centre], None])
        density = scene.counts[scene.blocks_in(home.grown(1))].mean() / CELLS_PER_BLOCK**2
        kept = min(1, max(share_to_keep(self._config, rng), _SPARSEST / density))
        # Dense surfaces fill about two cells of each column.
        cells_per_block = CELLS_PER_BLOCK**2 / (1 / 2 + 1 / (density * kept))
        cells = self._config.crop_cells * 2 ** rng.uniform(-1, 1.5)
        side = int(np.clip(round((cells / cells_per_block) ** 0.5), 2, 24))

        rows = scene.rows_in(scene.blocks_in(home.grown(side // 2 + _TERRAIN_BLOCKS)))
        if kept < 1:
            rows = rows[(rng.random(len(rows), np.float32) < kept) | (rows == centre)]
        cloud = scene.cloud[rows]
        cloud = replace(cloud, xyz=cloud.xyz - scene.cloud.xyz[centre])
        cloud, allowed = augment(cloud, source.allowed[rows], scene.grid_size, rng)
        piece, box = (
            Scene(cloud, scene.grid_size),
            Box(*[-(side // 2)] * 2, *[side - side // 2] * 2),
        )
        if not len(piece.blocks_in(box)):
            return None
        tile = prepare_tile(piece, box, self._card, margin=0)

        # Many points of one cell teach little more than a few do.
        taught = np.flatnonzero(allowed[tile.rows])
        finest, *coarser = tile.pyramid
        taught = np.sort(rng.permutation(taught)[: len(finest.points) * 3 // 2 + 1])
        pyramid = [finest._replace(parents=finest.parents[taught]), *coarser]
        tile = Tile(tile.rows[taught], tile.point_features[taught], pyramid)
        return (tile, allowed[tile.rows]) if len(taught) else None


def _as_source(example: Example) -> _Source:
    scene = example.scene
    allowed = np.where(scene.block_of_point >= 0, example.allowed, np.uint64(0))
    for box in example.held_out:
        allowed[example.rows_in(box)] = 0
    rows = np.flatnonzero(allowed)
    if len(rows):
        _, kinds, counts = np.unique(allowed[rows], return_inverse=True, return_counts=True)
        odds = counts[kinds] ** -0.5
        rows = np.random.default_rng(0).choice(rows, _CENTRES, p=odds / odds.sum())
    return _Source(scene, allowed, rows)
