"""Learning a class for each point, from labelled scans."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pcseg.core.asprs import UNCLASSIFIED
from pcseg.core.errors import PcsegError
from pcseg.core.paths import as_text
from pcseg.core.progress import Progress
from pcseg.core.spill import Spill
from pcseg.io import ReadOptions
from pcseg.model.card import Card
from pcseg.model.class_map import SurveySettings
from pcseg.model.config import Config
from pcseg.runtime import Runner
from pcseg.scene.blocks import CELLS_PER_BLOCK
from pcseg.scene.tiling import tiles
from pcseg.training import choices
from pcseg.training.batches import Dataset
from pcseg.training.classes import with_roles
from pcseg.training.dataset import Example, cache_scan, survey_scans
from pcseg.training.held_out import hold_out, validate
from pcseg.training.meanings import settle_meanings
from pcseg.training.sampler import Sampler

_MARGIN_BLOCKS = 2
_AREAS_TO_LOOK_AT = 24  # for what the codes mean


class SegmentationData:
    def __init__(
        self,
        paths: Collection[Path],
        validation_paths: Collection[Path],
        config: Config,
        base: Card | None,
        reading: ReadOptions,
        threads: int,
        progress: Progress,
    ) -> None:
        config.check_surveys([*paths, *validation_paths])
        names = choices.MEASURED_FIELDS if config.fields is None else config.fields
        self._scans = survey_scans(paths, replace(reading, fields=tuple(names)), progress, threads)
        self._unseen = survey_scans(validation_paths, reading, progress, threads)
        self._threads = threads
        self._base, self._reading, self._progress = base, reading, progress
        self.config = choices.choose(self._scans, config, base, reading)
        self.fingerprint = sum(scan.census.checksum for scan in self._scans)
        self.fingerprint += 3 * sum(scan.census.checksum for scan in self._unseen)

    def card_entries(self) -> dict[str, Any]:
        config, scans, base = self.config, self._scans, self._base
        surveys = {config.survey_of(scan.path) for scan in scans}
        sources = {
            as_text(config.surveys.get(name, SurveySettings()).credit or name) for name in surveys
        }
        sources |= set(base.training_data if base else ())
        sources |= {"generated scenes"} if config.generated_share else set()
        return {
            "classes": with_roles(config.classes, las=any(scan.asprs for scan in scans)),
            "fields": choices.input_fields(scans, config.fields or [], base),
            "margin": _MARGIN_BLOCKS * CELLS_PER_BLOCK * (config.grid_size or 0),
            "training_data": sorted(sources),
            "domain": choices.domain_of(scans, config, base),
        }

    def dataset(self, card: Card, spill: Spill, start: Runner | None) -> Dataset:
        scans = [*self._scans, *self._unseen]
        with self._progress.stage("Caching", sum(scan.count for scan in scans)) as advance:
            cached = [
                cache_scan(scan, card, self.config, self._reading, spill, advance, self._threads)
                for scan in scans
            ]
        if start and self.config.retain:
            for scan, example in zip(scans, cached, strict=True):
                if UNCLASSIFIED not in self.config.labels_of(example.survey):
                    areas = max(3, _AREAS_TO_LOOK_AT // len(scans))
                    example.allowed = settle_meanings(scan, example, start, areas)
        examples, unseen = cached[: len(self._scans)], cached[len(self._scans) :]
        for example in unseen:
            example.held_out = list(tiles(example.store, points=card.tile_points))
        if not unseen:
            hold_out(examples, self.config.held_out_share, self.config.seed)
        sampler, lone = (
            Sampler(examples, card, self.config),
            [{1 << n} for n in range(len(card.classes))],
        )
        if not self.config.retain and _sets_in(examples) in lone:
            raise PcsegError("All the training points are of one class. Check the classes' codes.")
        if unseen and not any(classes.bit_count() == 1 for classes in _sets_in(unseen)):
            raise PcsegError("No point of --val has one of the classes. Give classified scans.")
        for line in self._account(cached, card):
            self._progress.note(line)
        return Dataset(sampler.batch, partial(validate, unseen or examples))

    def _account(self, cached: Sequence[Example], card: Card) -> Iterator[str]:
        """What was chosen and what will be learnt, so that a mistake shows before the work."""
        config, examples = self.config, cached[: len(self._scans)]
        counts = sum((example.count_sets() for example in examples), Counter[int]())
        ignored = {
            code
            for e in cached
            for code in e.codes
            if not e.allowed.is_label(e.allowed(np.array([code])))[0]
        }
        held_out = sum(
            e.store.counts[e.store.blocks_in(b)].sum() for e in examples for b in e.held_out
        )
        density = float(np.median([scan.measures.density for scan in self._scans]))
        crop = ((config.crop_cells or 0) / choices.cells_per_column(density, config)) ** 0.5
        units = "; ".join(sorted({scan.units for scan in self._scans}))
        yield f"Files: {len(examples):,}, in {units}, with about {density:,.3g} points/m2"
        yield "Points: " + ", ".join(
            f"{c.name} {counts[1 << n]:,}" for n, c in enumerate(card.classes)
        )
        heading = "Unlabelled codes" if config.retain else "Ignored codes"
        yield f"{heading}: {', '.join(map(str, sorted(ignored))) or 'none'}"
        yield (
            f"Validation: {len(self._unseen):,} files"
            if self._unseen
            else f"Held out: {held_out:,} points"
        )
        yield f"Inputs: {', '.join(card.inputs)}"
        if unused := choices.unused_fields(self._scans, config):
            yield f"Not used unless `fields` names them: {', '.join(unused)}"
        yield f"Grid: {card.grid_size:g} m, with crops about {crop * card.grid_size:.3g} m wide"


def _sets_in(examples: Sequence[Example]) -> set[int]:
    return {classes for example in examples for classes in example.count_sets()}
