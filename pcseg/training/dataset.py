"""Labelled scans in memory, and the areas of them that are held out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pcseg.card import Card
from pcseg.cloud import Cloud
from pcseg.io import ReadOptions, open_labelled, open_scan
from pcseg.progress import Progress
from pcseg.scene.blocks import Box, Scene
from pcseg.scene.synthetic import generate_scene
from pcseg.scene.tiling import tiles
from pcseg.training.config import Config, Survey
from pcseg.training.labels import allowed_classes

_HELD_OUT_BLOCKS = 4  # along the side of an area
_MOST_HELD_OUT_AREAS = 300
_FEWEST_POINTS = 20


@dataclass(frozen=True)
class LabelledScan:
    survey: str  # the name of its folder
    cloud: Cloud
    asprs: bool


@dataclass
class Example:
    survey: str
    scene: Scene
    allowed: np.ndarray
    held_out: list[Box] = field(default_factory=list)

    def rows_in(self, box: Box) -> np.ndarray:
        return self.scene.rows_in(self.scene.blocks_in(box))


def read_scans(
    paths: Collection[Path], options: ReadOptions, progress: Progress, *, labelled: bool = True
) -> list[LabelledScan]:
    scans, notes = [], []
    with progress.stage("Reading", len(paths)) as advance:
        for path in paths:
            with (open_labelled if labelled else open_scan)(path, options) as scan:
                scans.append(LabelledScan(path.absolute().parent.name, scan.read(), scan.asprs))
                notes += [f"{path}: {note}" for note in scan.notes]
            advance(1)
    if notes:
        progress.note(notes[0] + (f" ({len(notes) - 1} more such notes)" if notes[1:] else ""))
    return scans


def as_example(scan: LabelledScan, card: Card, config: Config) -> Example:
    cloud = scan.cloud
    labels = config.labels | config.surveys.get(scan.survey, Survey()).labels
    allowed = allowed_classes(cloud.codes, card.classes, labels)
    usable = cloud.is_trusted([*card.codes, *(code for code in labels if labels[code])])
    return Example(scan.survey, Scene(cloud, card.grid_size, usable), allowed)


def hold_out(examples: Sequence[Example], share: float, seed: int) -> None:
    """Whole areas, because a point's neighbours would give its class away.

    An area is passed over if it is too small to score, or if training would miss it badly.
    """
    areas = [
        (example, box, np.count_nonzero(example.allowed[example.rows_in(box)]))
        for example in examples
        for box in tiles(example.scene, _HELD_OUT_BLOCKS * example.scene.block_size)
    ]
    total, held = sum(size for _, _, size in areas), 0
    for chosen in np.random.default_rng(seed).permutation(len(areas))[:_MOST_HELD_OUT_AREAS]:
        example, box, size = areas[chosen]
        if (
            held < share * total
            and size >= _FEWEST_POINTS
            and held + size <= (share + 0.25) * total
        ):
            example.held_out.append(box)
            held += size


def generated_example(seed: int, card: Card) -> Example:
    density = float(np.exp(np.random.default_rng(seed).uniform(np.log(0.4), np.log(30))))
    cloud = generate_scene(seed, size=float(np.clip(330 / density**0.5, 80, 360)), density=density)
    allowed = allowed_classes(cloud.codes, card.classes, {})
    return Example("generated", Scene(cloud, card.grid_size), allowed)
