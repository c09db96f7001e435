"""Drawing batches of crops, evenly over surveys and classes rather than over points."""

import itertools
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from pcseg.core.errors import PcsegError
from pcseg.model.card import Card
from pcseg.model.class_map import SurveySettings
from pcseg.model.config import Config
from pcseg.scene.blocks import CELLS_PER_BLOCK, Box
from pcseg.scene.inputs import Tile, prepare_tile
from pcseg.scene.scene import Scene
from pcseg.training.augment import augment, share_to_keep
from pcseg.training.batches import Batch, Sample, fill_batch
from pcseg.training.choices import SPARSEST, cells_per_column
from pcseg.training.crop import Crop, cut, density_around
from pcseg.training.dataset import Example, generated_example
from pcseg.training.labels import Allowed, role_sets
from pcseg.training.pasting import REHEARSED, check_pasting, paste

_CELLS_PER_GENERATED_SCENE = 400_000  # of whole batches
_GENERATED_POOL = 48
_TWIN_SHIFT = np.array([2, 2, 16])  # cells; small across, so that twins share most points


class Sampler:
    """A batch does not depend on those before it, so a resumed run sees the same data."""

    def __init__(self, examples: Sequence[Example], card: Card, config: Config) -> None:
        self._card, self._config = card, config
        self._as_allowed = Allowed(card.classes, config.meanings())
        self._sets = role_sets(card)
        check_pasting(config.pasting, self._sets)
        for example in examples:
            example.centres = example.centres[~example.is_held_out(example.centres.xyz)]
        self._examples = [example for example in examples if len(example.centres)]
        if not self._examples:
            raise PcsegError("No training point belongs to any of the classes. Check --config.")
        self._odds = _odds(self._examples, config)
        self._generated = lru_cache(_GENERATED_POOL + 8)(
            lambda n: generated_example(config.seed * 2**32 + 1000 + n, card, self._as_allowed)
        )

    def batch(self, step: int, drawers: int = 1) -> Batch:
        rng = np.random.default_rng([self._config.seed, step])
        views = 1 if self._config.twins_from is None or step < self._config.twins_from else 2
        scenes = self._generated_pool(step, drawers)
        samples = (self._next(scenes, rng, views) for _ in itertools.count())
        return fill_batch(filter(None, samples), self._config.batch_cells, len(self._card.classes))

    def _generated_pool(self, step: int, drawers: int) -> range:
        """Making a scene costs more than a batch, so each serves one drawer for a while."""
        turn, drawer = divmod(step, drawers)
        oldest = turn * self._config.batch_cells // _CELLS_PER_GENERATED_SCENE * drawers
        return range(oldest + drawer, oldest + max(_GENERATED_POOL, drawers), drawers)

    def _next(self, scenes: range, rng: np.random.Generator, views: int) -> Sample | None:
        config = self._config
        rehearsed = config.retain and rng.random() < (config.rehearsal or 0)
        if rehearsed or rng.random() < config.generated_share:
            example = self._generated(scenes[rng.integers(len(scenes))])
            if len(example.centres):
                return self._sample(example, rng, views, rehearsed=rehearsed)
        example = self._examples[rng.choice(len(self._examples), p=self._odds)]
        return self._sample(example, rng, views, rehearsed=False)

    def _sample(
        self, example: Example, rng: np.random.Generator, views: int, *, rehearsed: bool
    ) -> Sample | None:
        config, grid_size = self._config, self._card.grid_size
        centre = rng.choice(example.centres.xyz)
        density = density_around(example, centre)
        kept = min(1, max(share_to_keep(config, rng), SPARSEST / (density * grid_size**2)))
        cells_per_block = CELLS_PER_BLOCK**2 * cells_per_column(density * kept, config)
        cells = (config.crop_cells or 0) * 2 ** rng.uniform(-1, 1.5)
        side = int(np.clip(round((cells / cells_per_block) ** 0.5), 2, 24))
        if not len((crop := cut(example, centre, side, kept, rng)).cloud):
            return None
        donor = partial(self._donor, rng)
        crop = paste(
            crop,
            REHEARSED if rehearsed else config.pasting,
            self._sets,
            self._as_allowed,
            donor,
            rng,
        )
        crop = augment(crop, self._sets, grid_size, rng)

        box = Box(*[-(side // 2)] * 2, *[side - side // 2] * 2)
        shifts = [np.zeros(3), *rng.uniform(-1, 1, (views - 1, 3)) * _TWIN_SHIFT * grid_size]
        shifted = (crop.moved(crop.cloud.xyz + shift).cloud for shift in shifts)
        pieces = [Scene(cloud, grid_size, sample=example.store.sample) for cloud in shifted]
        if not all(len(piece.blocks_in(box)) for piece in pieces):
            return None
        tiles = [prepare_tile(piece, box, self._card, margin=0) for piece in pieces]

        allowed = crop.allowed * (not rehearsed)
        in_view = np.bincount(np.concatenate([tile.rows for tile in tiles]), minlength=len(allowed))
        taught = rng.permutation(np.flatnonzero((in_view == views) & ((allowed > 0) | rehearsed)))
        # Many points of one cell teach little more than a few do. Labels go before the rest.
        taught = taught[np.argsort(allowed[taught] == self._as_allowed.everything, kind="stable")]
        taught = np.sort(taught[: len(tiles[0].pyramid[0].points) * 3 // 2 + 1])
        return ([_only(tile, taught) for tile in tiles], allowed[taught]) if len(taught) else None

    def _donor(self, rng: np.random.Generator) -> Crop | None:
        example = self._examples[rng.choice(len(self._examples), p=self._odds)]
        roofs = example.centres.xyz[
            example.allowed(example.centres.codes) == self._sets["building"]
        ]
        return cut(example, rng.choice(roofs), 3, 1, rng, context=0) if len(roofs) else None


def _odds(examples: Sequence[Example], config: Config) -> np.ndarray:
    """Each survey has its weight, of which a larger file has somewhat more."""
    sizes = np.array([len(example.store.counts) ** 0.35 for example in examples])
    names, survey = np.unique([example.survey for example in examples], return_inverse=True)
    weights = np.array([config.surveys.get(name, SurveySettings()).weight for name in names])
    odds = sizes * (weights / np.bincount(survey, sizes))[survey]
    return odds / odds.sum()


def _only(tile: Tile, rows: np.ndarray) -> Tile:
    """The same tile, which labels just these rows, in this order."""
    place_of_row = np.empty(tile.rows.max() + 1, int)
    place_of_row[tile.rows] = np.arange(len(tile.rows))
    places, (finest, *coarser) = place_of_row[rows], tile.pyramid
    pyramid = [finest._replace(parents=finest.parents[places]), *coarser]
    return Tile(rows, tile.point_features[places], pyramid)
