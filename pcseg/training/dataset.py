"""Labelled scans in memory, and the areas of them that are held out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pcseg import asprs
from pcseg.card import Card
from pcseg.cloud import Cloud
from pcseg.errors import PcsegError
from pcseg.io import ReadOptions, open_scan
from pcseg.progress import Progress
from pcseg.scene.blocks import Box, Scene
from pcseg.scene.synthetic import generate_scene
from pcseg.scene.tiling import tiles
from pcseg.training.config import Config, Survey
from pcseg.training.labels import allowed_classes

_HELD_OUT_BLOCKS = 4  # along the side of an area
_MOST_HELD_OUT_AREAS = 300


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


def read_scans(
    paths: Collection[Path], options: ReadOptions, progress: Progress, *, labelled: bool = True
) -> list[LabelledScan]:
    scans, notes = [], []
    with progress.stage("Reading", len(paths)) as advance:
        for path in paths:
            with open_scan(path, options) as scan:
                if labelled and not scan.has_labels:
                    raise PcsegError(f"{path} has no labels. Name their field with --label-field.")
                scans.append(LabelledScan(path.absolute().parent.name, scan.read(), scan.asprs))
                notes += scan.notes
            advance(1)
    if notes:
        progress.note(notes[0] + (f" ({len(notes) - 1} more such notes)" if notes[1:] else ""))
    return scans


def as_example(scan: LabelledScan, card: Card, config: Config) -> Example:
    cloud = scan.cloud
    labels = config.labels | config.surveys.get(scan.survey, Survey()).labels
    allowed = allowed_classes(cloud.codes, card.classes, labels)
    # As in prediction, known noise stays out of the context, unless it is a class to learn.
    noise = np.isin(cloud.codes, asprs.NOISE) & (allowed == 0)
    return Example(scan.survey, Scene(cloud, card.grid_size, ~cloud.withheld & ~noise), allowed)


def hold_out(examples: Sequence[Example], share: float, seed: int) -> None:
    """Whole areas, because a point's neighbours would give its class away."""
    areas = [
        (example, box)
        for example in examples
        for box in tiles(example.scene, _HELD_OUT_BLOCKS * example.scene.block_size)
    ]
    count = min(int(np.ceil(share * len(areas))), len(areas) - 1, _MOST_HELD_OUT_AREAS)
    for chosen in np.random.default_rng(seed).permutation(len(areas))[:count]:
        example, box = areas[chosen]
        example.held_out.append(box)


def generated_example(seed: int, card: Card) -> Example:
    density = float(np.exp(np.random.default_rng(seed).uniform(np.log(0.4), np.log(30))))
    cloud = generate_scene(seed, size=float(np.clip(330 / density**0.5, 80, 360)), density=density)
    allowed = allowed_classes(cloud.codes, card.classes, {})
    return Example("generated", Scene(cloud, card.grid_size), allowed)
