"""What a worker finds in one group of files, here or on another machine."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import shapely
from PIL import Image

from pcseg.core import asprs
from pcseg.core.cloud import Cloud, count_codes
from pcseg.core.errors import CannotWrite, PcsegError
from pcseg.core.parallel import map_ahead
from pcseg.core.progress import Advance, Notes
from pcseg.core.spill import Spill
from pcseg.io import Scan
from pcseg.model.card import Card
from pcseg.prediction.reading import View
from pcseg.products.measures import extent_of, spacing_of
from pcseg.review.close_ups import draw_close_up
from pcseg.review.opinions import Kinds, with_opinions
from pcseg.review.overview import IS_GROUND
from pcseg.review.places import Suspect, find_suspects
from pcseg.scene.part import Part
from pcseg.survey.group import Group, OpenGroup
from pcseg.survey.jobs import Settings, loaded

SHOWN = 12  # places with pictures


class Finding(NamedTuple):
    suspect: Suspect
    source: Path
    pictures: dict[str, Image.Image]


@dataclass
class Findings:
    found: list[Finding] = field(default_factory=list)
    counts: dict[Path, Counter[int]] = field(default_factory=dict)
    samples: list[Cloud] = field(default_factory=list)
    faults: dict[Path, PcsegError] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, paths: Iterable[Path], other: Findings | PcsegError) -> None:
        """Those of one more group. They stay ranked, and only the worst keep their pictures."""
        if isinstance(other, CannotWrite):
            raise other
        if isinstance(other, PcsegError):
            other = Findings(faults=dict.fromkeys(paths, other))
        self.found = sorted(self.found + other.found, key=lambda own: own.suspect.rank)
        for finding in self.found[SHOWN:]:
            finding.pictures.clear()
        self.counts |= other.counts
        self.samples += other.samples
        self.faults |= other.faults
        self.notes += other.notes


def without_noise(scan: Scan, card: Card) -> View:
    noise = [
        code
        for code in asprs.NOISE
        if scan.asprs or card.code_names(las=False)(code).endswith("noise")
    ]
    return lambda cloud: (cloud, cloud.is_usable(noise))


def review_group(
    settings: Settings, share: float, advance: Advance, group: Group, threads: int | None
) -> Findings:
    """`share` of the points are kept for the maps."""
    runner, _ = loaded(settings.model)
    card, options, files = runner.card, replace(settings.options, threads=threads), len(group.paths)
    notes = Notes(advance, Reading=0.2, Labelling=0.6 * files)
    findings, name_of = Findings(notes=notes.messages), card.code_names(las=True)
    with (
        OpenGroup(group, runner, options, settings.reading) as opened,
        Spill(settings.reading.temp_dir) as spill,
    ):
        opened.read(without_noise, (), notes)
        findings.faults, extents = opened.faults, {}
        for path in filter(opened.parts.__contains__, group.paths):
            try:
                extents[path] = extent_of(path, opened.parts[path], card.grid_size, notes)
            except PcsegError as error:
                findings.faults[path] = error
        counts = {path: _counts(opened.parts[path]) for path in extents}
        codes = {code for own in counts.values() for code in own}
        if codes and codes <= {asprs.NEVER_CLASSIFIED, asprs.UNCLASSIFIED} and 0 not in card.codes:
            fix = "Label it with `pcseg predict` first."
            findings.faults |= {
                p: PcsegError(f"{p}: has no classes to review. {fix}") for p in counts
            }
            return findings
        findings.counts = counts
        for paths, labelling in opened.label(extents, notes):
            store = with_opinions(paths, labelling, spill, threads)
            kinds, spacing = Kinds(card, store.own_parts), spacing_of(store)
            suspects = find_suspects(store, kinds, [extents[p] for p in paths], spacing, threads)
            shown = map_ahead(
                lambda own: draw_close_up(store, own.outline, spacing, name_of),  # noqa: B023
                suspects[:SHOWN],
                threads,
            )
            boxes = [shapely.box(*extents[path]) for path in paths]
            for suspect in suspects:
                nearest = shapely.distance(boxes, suspect.outline.point_on_surface()).argmin()
                findings.found.append(Finding(suspect, paths[nearest], next(shown, {})))
            for sample in (part.placed().sample(share) for part in store.own_parts):
                ground = {IS_GROUND: kinds.is_ground(sample.codes)}
                findings.samples.append(replace(sample, fields=ground))
            advance(0.2 * len(paths))
    return findings


def _counts(parts: Iterable[Part]) -> Counter[int]:
    return sum((Counter(count_codes(part.read().codes)) for part in parts), Counter())
