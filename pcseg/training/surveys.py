"""Learning a class for each point, from labelled scans."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pcseg.card import Card
from pcseg.cloud import count_codes
from pcseg.errors import PcsegError
from pcseg.evaluation.metrics import Scores, confusion_matrix
from pcseg.io import ReadOptions
from pcseg.paths import as_text
from pcseg.prediction.logits import logits_of
from pcseg.progress import Progress
from pcseg.runtime import Runner
from pcseg.scene.blocks import CELLS_PER_BLOCK
from pcseg.scene.tiling import tiles
from pcseg.training.config import Config, Survey
from pcseg.training.course import Course, fingerprint
from pcseg.training.dataset import Example, as_example, hold_out, read_scans
from pcseg.training.labels import certain_class, classes_for
from pcseg.training.sampler import Sampler

_GRID_SIZE = 0.5
_MARGIN_BLOCKS = 2


class Surveys:
    def __init__(
        self,
        paths: Collection[Path],
        validation_paths: Collection[Path],
        config: Config,
        reading: ReadOptions,
        progress: Progress,
    ) -> None:
        self._config, self._progress = config, progress
        folders = {path.absolute().parent.name for path in (*paths, *validation_paths)}
        if unknown := set(config.surveys) - folders:
            raise PcsegError(
                f"The config describes the survey {min(unknown)!r}, but no file is in a folder "
                f"of that name. The folders are {', '.join(sorted(folders))}."
            )
        self._scans = read_scans(paths, reading, progress)
        self._unseen = read_scans(validation_paths, reading, progress)
        self.fingerprint = fingerprint(
            (scan.cloud for scan in self._scans), (scan.cloud for scan in self._unseen)
        )

    def card_entries(self) -> dict[str, Any]:
        config, scans = self._config, self._scans
        codes = {code for scan in scans for code in count_codes(scan.cloud.codes)}
        las = all(scan.asprs for scan in scans)
        sources = {config.surveys.get(s.survey, Survey()).credit or s.survey for s in scans}
        grid_size = config.grid_size or _GRID_SIZE
        return {
            "classes": config.classes or classes_for(codes - set(config.labels), las=las),
            "features": ["heights", "returns"] if config.features is None else config.features,
            "grid_size": grid_size,
            "margin": _MARGIN_BLOCKS * CELLS_PER_BLOCK * grid_size,
            "training_data": sorted(map(as_text, sources))
            + ["generated scenes"] * (config.generated_share > 0),
        }

    def course(self, card: Card) -> Course:
        examples = [as_example(scan, card, self._config) for scan in self._scans]
        unseen = [as_example(scan, card, self._config) for scan in self._unseen]
        for example in unseen:
            example.held_out = list(tiles(example.scene, points=card.tile_points))
        if not unseen:
            hold_out(examples, self._config.held_out_share, self._config.seed)
        sampler = Sampler(examples, card, self._config)
        self._progress.note(_census(examples, card))
        return Course(sampler.batch, partial(_validate, unseen or examples))


def _census(examples: Sequence[Example], card: Card) -> str:
    """What will be learnt and what will not, so that a mistaken code shows before the work."""
    counts, ignored, held_out = np.zeros(len(card.classes) + 1, int), set[int](), 0
    for example in examples:
        counts += np.bincount(certain_class(example.allowed) + 1, minlength=len(counts))
        ignored |= count_codes(example.scene.cloud.codes[example.allowed == 0]).keys()
        held_out += sum(len(example.rows_in(box)) for box in example.held_out)
    classes = (f"{c.name} {n:,}" for c, n in zip(card.classes, counts[1:], strict=True))
    return (
        f"Files: {len(examples):,}. Points: {', '.join(classes)}. Held out: {held_out:,}. "
        f"Ignored codes: {', '.join(map(str, sorted(ignored))) or 'none'}."
    )


def _validate(examples: Sequence[Example], runner: Runner) -> Scores | None:
    """Through the code that predicts. Only points of one certain class count."""
    names = [point_class.name for point_class in runner.card.classes]
    confusion = np.zeros((len(names), len(names)), np.int64)
    for example in examples:
        for rows, logits in logits_of(example.scene, example.held_out, runner, threads=1):
            truth = certain_class(example.allowed[rows])
            confusion += confusion_matrix(truth, logits.argmax(axis=1), len(names))
    return Scores(names, confusion) if confusion.any() else None
