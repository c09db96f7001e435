"""Drawing batches of crops, evenly over surveys and classes rather than over points."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from pcseg import asprs
from pcseg.card import Card
from pcseg.errors import PcsegError
from pcseg.scene.blocks import CELLS_PER_BLOCK, Box, Scene
from pcseg.scene.inputs import Tile, prepare_tile
from pcseg.training.augment import augment, share_to_keep
from pcseg.training.config import Config, Survey
from pcseg.training.course import Batch, Sample, fill_batch
from pcseg.training.dataset import Example, generated_example
from pcseg.training.halls import with_hall

_CENTRES = 2_000  # candidate centres of crops in each scan
_TERRAIN_BLOCKS = 5  # of context around a crop
_SPARSEST = 0.06  # points in the area of a cell, below which nothing is thinned
_STEPS_PER_GENERATED_SCENE = 6
_GENERATED_POOL = 48
_TWIN_SHIFT = np.array([2, 2, 16])  # cells; small across, so that twins share most points


@dataclass(frozen=True)
class _Source:
    scene: Scene
    allowed: np.ndarray  # empty in the held-out areas
    centres: np.ndarray


class Sampler:
    """A batch depends only on the seed and the step, so a resumed run sees the same data."""

    def __init__(self, examples: Sequence[Example], card: Card, config: Config) -> None:
        self._card, self._config = card, config
        self._buildings = [n for n, c in enumerate(card.classes) if asprs.BUILDING in c.codes]
        if config.hall_share and not self._buildings:
            raise PcsegError("hall_share needs a class with code 6. Add one, or leave it out.")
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
        views = 1 if self._config.twins_from is None or step < self._config.twins_from else 2
        crops = (self._crop(self._pick(step, rng), rng, views) for _ in itertools.count())
        return fill_batch(filter(None, crops), self._config.batch_cells, len(self._card.classes))

    def _pick(self, step: int, rng: np.random.Generator) -> _Source:
        if rng.random() < self._config.generated_share:
            # Making a scene costs more than a step, so each serves for a while.
            oldest = step // _STEPS_PER_GENERATED_SCENE
            source = self._generated(oldest + int(rng.integers(_GENERATED_POOL)))
            if len(source.centres):
                return source
        return self._sources[rng.choice(len(self._sources), p=self._odds)]

    def _crop(self, source: _Source, rng: np.random.Generator, views: int) -> Sample | None:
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
        allowed = source.allowed[rows]
        if rng.random() < self._config.hall_share:
            cloud, allowed = with_hall(cloud, allowed, self._buildings[0], rng)
        cloud, allowed = augment(cloud, allowed, scene.grid_size, rng)
        box = Box(*[-(side // 2)] * 2, *[side - side // 2] * 2)
        shifts = [np.zeros(3), *rng.uniform(-1, 1, (views - 1, 3)) * _TWIN_SHIFT * scene.grid_size]
        pieces = [Scene(replace(cloud, xyz=cloud.xyz + shift), scene.grid_size) for shift in shifts]
        if not all(len(piece.blocks_in(box)) for piece in pieces):
            return None
        tiles = [prepare_tile(piece, box, self._card, margin=0) for piece in pieces]

        in_view = np.bincount(np.concatenate([tile.rows for tile in tiles]), minlength=len(cloud))
        taught = np.flatnonzero((in_view == views) & (allowed > 0))
        # Many points of one cell teach little more than a few do.
        taught = np.sort(rng.permutation(taught)[: len(tiles[0].pyramid[0].points) * 3 // 2 + 1])
        return ([_only(tile, taught) for tile in tiles], allowed[taught]) if len(taught) else None


def _only(tile: Tile, rows: np.ndarray) -> Tile:
    """The same tile, which labels just these rows, in this order."""
    place_of_row = np.empty(tile.rows.max() + 1, int)
    place_of_row[tile.rows] = np.arange(len(tile.rows))
    places, (finest, *coarser) = place_of_row[rows], tile.pyramid
    pyramid = [finest._replace(parents=finest.parents[places]), *coarser]
    return Tile(rows, tile.point_features[places], pyramid)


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
