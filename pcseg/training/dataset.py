"""Labelled scans in a cache on disk, and the areas of them that are held out."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from pcseg.core import asprs
from pcseg.core.cloud import Cloud, count_codes
from pcseg.core.progress import Advance, Progress
from pcseg.core.spill import Spill
from pcseg.io import ReadOptions, open_labelled
from pcseg.io.census import Census
from pcseg.model.card import Card
from pcseg.model.config import Config
from pcseg.scene.blocks import Box
from pcseg.scene.measures import Measures, measure
from pcseg.scene.part import BYTES_PER_POINT, Part
from pcseg.scene.scene import SAMPLE_POINTS
from pcseg.scene.screening import store_cloud, store_parts
from pcseg.scene.store import Store
from pcseg.synthetic import generate_scene
from pcseg.training.labels import Allowed

_SAMPLE_POINTS = 4_000
_CENTRES = 2_000  # candidate centres of crops in each scan


@dataclass(frozen=True)
class LabelledScan:
    """What is known of a file before the grid is chosen."""

    path: Path
    count: int
    asprs: bool
    units: str
    fields: list[str]
    census: Census
    measures: Measures


@dataclass
class Example:
    survey: str
    store: Store
    allowed: Allowed
    codes: Counter[int]  # the points of each
    held_out: list[Box] = field(default_factory=list)

    @cached_property
    def centres(self) -> Cloud:
        """For crops. The rarer a class, the likelier each of its points."""
        parts = (part.placed() for part in self.store.parts)
        return Cloud.concatenate([_centres(part, self.codes, self.allowed) for part in parts])

    def count_sets(self, box: Box | None = None) -> Counter[int]:
        """The labelled points of each set of classes, in the box or in all the scan."""
        codes = count_codes(self.store.window(box).scene.cloud.codes) if box else self.codes
        counts = Counter[int]()
        for classes, count in zip(self.allowed(np.array([*codes])), codes.values(), strict=True):
            counts[int(classes)] += count if self.allowed.is_label(classes) else 0
        return +counts

    def is_held_out(self, xyz: np.ndarray) -> np.ndarray:
        if not self.held_out:
            return np.zeros(len(xyz), np.bool_)
        blocks = np.concatenate([self.store.blocks_in(box) for box in self.held_out])
        return np.isin(self.store.blocks_of(xyz), blocks, kind="table")


def survey_scans(
    paths: Collection[Path], reading: ReadOptions, progress: Progress, threads: int | None = None
) -> list[LabelledScan]:
    scans, notes = [], []
    with progress.stage("Reading", len(paths)) as advance:
        for path in paths:
            with open_labelled(path, reading) as scan:
                census = Census.of(scan, _SAMPLE_POINTS, threads)
                facts = scan.count, scan.asprs, scan.describe()["units"], scan.number_fields()
                scans.append(LabelledScan(path, *facts, census, measure(census.sample, scan.count)))
                notes += [f"{path}: {note}" for note in scan.notes]
            advance(1)
    if notes:
        progress.note(notes[0] + (f" ({len(notes) - 1} more such notes)" if notes[1:] else ""))
    return scans


def cache_scan(
    known: LabelledScan,
    card: Card,
    config: Config,
    reading: ReadOptions,
    spill: Spill,
    advance: Advance,
    threads: int | None = None,
) -> Example:
    meanings = config.meanings(survey := config.survey_of(known.path))
    allowed = Allowed(card.classes, meanings, retain=config.retain)
    foreign = [code for code in known.census.codes if code >= asprs.USER_DEFINED and known.asprs]
    noise = [c for c in (*asprs.noise_codes(las=known.asprs), *foreign) if not meanings.get(c)]
    share = SAMPLE_POINTS / max(known.count, 1) if card.fields else 0  # it shows their depth

    def pack(cloud: Cloud) -> Part:
        return Part.of(cloud, cloud.is_usable(noise), card.grid_size, spill, sample_share=share)

    spill.expect(known.count * (BYTES_PER_POINT + 4 * len(card.fields)))
    with open_labelled(known.path, reading.for_model(card)) as scan:
        parts = list(scan.map_parts(pack, threads, advance))
    store = store_parts(
        parts, card.grid_size, spill, threads, without_noise="gross_noise" in card.before
    )
    return Example(survey, store, allowed, known.census.codes)


def generated_example(seed: int, card: Card, allowed: Allowed) -> Example:
    rng = np.random.default_rng(seed)
    density = float(np.exp(rng.uniform(np.log(0.17), np.log(30))))
    size = float(np.clip(300 / density**0.5, 80, 400))
    cloud = generate_scene(
        seed, size=size, density=density, bridge=rng.random() < 0.1, power_line=rng.random() < 0.2
    )
    return example_of(cloud, card, allowed)


def example_of(cloud: Cloud, card: Card, allowed: Allowed) -> Example:
    codes, store = Counter(count_codes(cloud.codes)), store_cloud(cloud, card.grid_size)
    return Example("generated", store, allowed, codes)


def _centres(cloud: Cloud, totals: Counter[int], allowed: Allowed) -> Cloud:
    """This part's share of the centres of a scan that has these totals of each code."""
    codes = np.array(sorted(totals), np.int64)
    counts = np.array([totals[code] for code in codes])
    sets = allowed(codes)
    odds = allowed.is_label(sets) / np.sqrt((sets[:, None] == sets) @ counts)
    rates = odds * _CENTRES / max(odds @ counts, 1e-9)
    copies = np.random.default_rng(0).poisson(rates[codes.searchsorted(cloud.codes)])
    return cloud[np.repeat(np.arange(len(cloud)), copies)]
