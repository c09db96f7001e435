"""Learning one class for a whole cloud, from one folder of clouds for each class."""

import itertools
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.core.paths import as_text
from pcseg.core.progress import Progress
from pcseg.core.spill import Spill
from pcseg.evaluation.metrics import Scores
from pcseg.evaluation.whole_clouds import class_names, scores_of_names
from pcseg.io import ReadOptions, open_scan
from pcseg.model.card import MOST_CLASSES, Card, PointClass
from pcseg.model.config import Config
from pcseg.prediction.whole_clouds import classify_cloud, measured_points
from pcseg.runtime import Runner
from pcseg.scene.inputs import prepare_object
from pcseg.scene.scene import Scene
from pcseg.training.augment import share_to_keep, turn_and_stretch
from pcseg.training.batches import Batch, Dataset, Sample, fill_batch

_CELLS_PER_RADIUS = 16  # of a typical object: the papers' unit sphere
_JITTER = 0.1  # cells

ByClass = dict[str, list[Cloud]]


class ClassificationData:
    def __init__(
        self,
        paths: Mapping[Path, Path],
        validation_paths: Mapping[Path, Path],
        config: Config,
        base: Card | None,
        reading: ReadOptions,
        threads: int,
        progress: Progress,
    ) -> None:
        """The paths map each file to the subfolder in which it was found."""
        names = set(class_names(paths).values())
        if not 2 <= len(names) <= MOST_CLASSES:
            raise PcsegError(
                f"Training needs 2 to {MOST_CLASSES} classes, and the data has {len(names)}. "
                "Put the clouds of each class in a folder of its name."
            )
        if (
            config.classes
            or config.labels
            or config.surveys
            or config.generated_share
            or config.fields
            or config.retain
        ):
            raise PcsegError(
                "To classify, the folders give the classes. Leave classes, labels, surveys, "
                "fields, retain and generated_share out of --config."
            )
        self.config = config
        self._clouds = _read(paths, reading, threads, progress)
        self._unseen = _read(validation_paths, reading, threads, progress) or self._hold_out()
        self.fingerprint = sum(
            zlib.crc32(cloud.xyz.astype(np.float32).tobytes(), role)
            for role, part in enumerate((self._clouds, self._unseen))
            for cloud in itertools.chain(*part.values())
        )
        self.config = config.completed(features=[], grid_size=self._fitting_grid_size())
        counts = (f"{name} {len(clouds):,}" for name, clouds in self._clouds.items())
        progress.note(f"Clouds to learn from: {', '.join(counts)}")

    def _fitting_grid_size(self) -> float:
        radii = [
            np.quantile(np.linalg.norm(cloud.xyz - np.median(cloud.xyz, axis=0), axis=1), 0.99)
            for cloud in itertools.chain(*self._clouds.values())
        ]
        return max(0.001, float(f"{np.median(radii) / _CELLS_PER_RADIUS:.2g}"))

    def card_entries(self) -> dict[str, Any]:
        return {
            "classes": [
                PointClass(name=name, codes=[n], role="other")
                for n, name in enumerate(self._clouds)
            ],
            "margin": 0,
        }

    def dataset(self, card: Card, spill: Spill, start: Runner | None) -> Dataset:
        if (names := [point_class.name for point_class in card.classes]) != list(self._clouds):
            raise PcsegError(f"The run's classes are {', '.join(names)}. Give the same folders.")
        return Dataset(partial(self._batch, card), partial(_validate, self._unseen))

    def _hold_out(self) -> ByClass:
        rng, unseen = np.random.default_rng(self.config.seed), {}
        for name, clouds in self._clouds.items():
            count = min(int(np.ceil(self.config.held_out_share * len(clouds))), len(clouds) - 1)
            unseen[name] = [clouds.pop(rng.integers(len(clouds))) for _ in range(count)]
        return unseen

    def _batch(self, card: Card, step: int, drawers: int = 1) -> Batch:
        rng = np.random.default_rng([self.config.seed, step])
        samples = (self._sample(card, rng) for _ in itertools.count())
        return fill_batch(samples, self.config.batch_cells, len(card.classes))

    def _sample(self, card: Card, rng: np.random.Generator) -> Sample:
        """Every class is as likely as any other."""
        number = int(rng.integers(len(card.classes)))
        clouds = self._clouds[card.classes[number].name]
        cloud = clouds[rng.integers(len(clouds))]
        kept = int(np.ceil(len(cloud) * share_to_keep(self.config, rng)))
        cloud = cloud[rng.permutation(len(cloud))[:kept]]
        jitter = rng.normal(0, _JITTER * card.grid_size, cloud.xyz.shape)
        cloud = replace(cloud, xyz=(cloud.xyz - cloud.xyz[0]) @ turn_and_stretch(rng) + jitter)
        tile = prepare_object(Scene(cloud, card.grid_size), card)
        return [tile], np.array([1 << number], np.uint64)


def _read(
    paths: Mapping[Path, Path], reading: ReadOptions, threads: int, progress: Progress
) -> ByClass:
    clouds: ByClass = {}
    with progress.stage("Reading", len(paths)) as advance:
        for path, name in class_names(paths).items():
            with open_scan(path, reading) as scan:
                cloud = measured_points(
                    path,
                    Cloud.concatenate(list(scan.map_parts(lambda part: part, threads))),
                    las=scan.asprs,
                )
            clouds.setdefault(as_text(name), []).append(cloud)
            advance(1)
    return dict(sorted(clouds.items()))


def _validate(unseen: Mapping[str, Sequence[Cloud]], runner: Runner) -> Scores | None:
    pairs = [(name, classify_cloud(cloud, runner)[0]) for name in unseen for cloud in unseen[name]]
    return scores_of_names(pairs) if pairs else None
