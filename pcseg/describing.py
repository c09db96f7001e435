"""What a scan or a model holds, in words."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pcseg import asprs
from pcseg.card import Card
from pcseg.cloud import Cloud, count_codes
from pcseg.errors import PcsegError
from pcseg.io import ReadOptions, open_scan
from pcseg.prediction.files import read_cloud
from pcseg.progress import Progress
from pcseg.runtime.loading import read_model
from pcseg.scene.blocks import Scene


@dataclass(frozen=True)
class Description:
    facts: dict[str, str]
    headers: list[str]
    classes: list[list[str]]


def describe(path: Path, reading: ReadOptions, progress: Progress) -> Description:
    if path.suffix.lower() == ".onnx" or (path / "model.onnx").is_file():
        return _describe_card(read_model(path).card)
    if path.suffix.lower() == ".pt":
        raise PcsegError(f"{path} is a checkpoint. Its card is in the model.onnx beside it.")
    with open_scan(path, reading) as scan:
        cloud = read_cloud(scan, progress)
        facts = {"Points": f"{scan.count:,}", **_measures(cloud), **scan.describe()}
    counts = count_codes(cloud.codes) if scan.has_labels else {}
    classes = [
        [asprs.name_of(code, asprs=scan.asprs), str(code), f"{n:,}", f"{n / len(cloud):.1%}"]
        for code, n in counts.items()
    ]
    return Description(facts, ["Class", "Code", "Points", "Share"], classes)


def _measures(cloud: Cloud) -> dict[str, str]:
    """The density is over occupied squares, so that gaps and strays do not dilute it."""
    scene = Scene(cloud, grid_size=1 / 16)
    if not len(scene.counts):
        return {}
    while scene.counts.mean() < 16 and len(scene.counts) > 1 and scene.block_size < 1000:
        scene = Scene(cloud, scene.grid_size * 4)
    spans = [np.ptp(axis[scene.block_of_point >= 0]) for axis in cloud.xyz.T]
    density = float(f"{scene.counts.mean() / scene.block_size**2:.3g}")
    return {
        "Extent": " x ".join(f"{span:,.1f}" for span in spans) + " m",
        "Density": f"{density:,g} points/m2",
    }


def _describe_card(card: Card) -> Description:
    facts = {
        "Task": card.task,
        "Architecture": card.architecture,
        "Settings": ", ".join(f"{key} = {value}" for key, value in card.settings.items()),
        "Features": ", ".join(["coordinates", *card.features]),
        "Grid size": f"{card.grid_size:g} m",
        "Margin": f"{card.margin:g} m",
        "Trained on": "; ".join(card.training_data),
        "Card version": str(card.format_version),
    }
    classes = [
        [c.name, ", ".join(map(str, c.codes)), ", ".join(f"{h:g} m" for h in c.height_limits)]
        for c in card.classes
    ]
    return Description(facts, ["Class", "Codes", "Split at heights"], classes)
