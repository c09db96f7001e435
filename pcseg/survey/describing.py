"""What a scan or a model holds, in words."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pcseg.core import asprs
from pcseg.core.errors import PcsegError
from pcseg.core.progress import Progress
from pcseg.io import ReadOptions, open_scan
from pcseg.io.census import Census
from pcseg.io.faults import UnclearCoordinates
from pcseg.model.card import Card
from pcseg.model.finding import find_model
from pcseg.runtime.loading import read_model
from pcseg.scene.measures import measure

_SAMPLE_POINTS = 200_000
_IN_METRES = ("Extent", "Density")


@dataclass(frozen=True)
class Description:
    facts: dict[str, str]
    headers: list[str]
    classes: list[list[str]]


def describe(path: Path, reading: ReadOptions, progress: Progress) -> Description:
    model = find_model(path)
    if model.suffix.lower() == ".onnx" and (model.is_file() or model == path):
        return _describe_card(read_model(path).card)
    if path.suffix.lower() == ".pt":
        raise PcsegError(f"{path} is a checkpoint. Its card is in the model.onnx beside it.")
    try:
        return _describe_scan(path, reading, progress)
    except UnclearCoordinates as error:  # a user who was refused comes here to see why
        progress.note(str(error))
    described = _describe_scan(path, replace(reading, units="m"), progress)
    facts = {name: fact for name, fact in described.facts.items() if name not in _IN_METRES}
    return replace(described, facts=facts | {"units": "unclear"})


def _describe_scan(path: Path, reading: ReadOptions, progress: Progress) -> Description:
    with open_scan(path, reading) as scan, progress.stage("Reading", scan.count) as advance:
        census = Census.of(scan, _SAMPLE_POINTS, None, advance)
        facts = {"Points": f"{scan.count:,}", **_measures(census, scan.count), **scan.describe()}
    classes = [
        [asprs.name_of(code, asprs=scan.asprs), str(code), f"{n:,}", f"{n / scan.count:.1%}"]
        for code, n in sorted(census.codes.items())
        if scan.has_labels
    ]
    for note in scan.notes:
        progress.note(f"{path}: {note}")
    return Description(facts, ["Class", "Code", "Points", "Share"], classes)


def _measures(census: Census, count: int) -> dict[str, str]:
    if not (density := measure(census.sample, count).density):
        return {}
    return {
        "Extent": " x ".join(f"{span:,.1f}" for span in np.ptp(census.bounds, axis=0)) + " m",
        "Density": f"{density:,g} points/m2",
    }


def _describe_card(card: Card) -> Description:
    facts = {
        "Task": card.task,
        "Architecture": card.architecture,
        "Settings": ", ".join(f"{key} = {value}" for key, value in card.settings.items()),
        "Features": ", ".join(card.inputs),
        "Steps": ", ".join([*card.before, "network", *card.after]),
        "Grid size": f"{card.grid_size:g} m",
        "Margin": f"{card.margin:g} m",
        "Trained on": "; ".join(card.training_data),
    }
    classes = [
        [
            c.name,
            c.role or "",
            ", ".join(map(str, c.codes)),
            ", ".join(f"{h:g} m" for h in c.height_limits),
        ]
        for c in card.classes
    ]
    return Description(facts, ["Class", "Role", "Codes", "Split at heights"], classes)
