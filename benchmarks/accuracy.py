"""The shipped model on the validation surveys, whose classes are wiped first.

Each survey's `survey.toml` says what its codes may stand for, and what it is fit to score.
"""

import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.interpolate import LinearNDInterpolator

import pcseg
from benchmarks.timing import header, row
from pcseg.io import open_scan

COLUMNS = (
    "ground",
    "vegetation",
    "building",
    "wire",
    "water",
    "bridge",
    "kappa",
    "spikes",
    "invented",
)
CODES = {
    "ground": [2],
    "vegetation": [3, 4, 5],
    "building": [6],
    "water": [9],
    "wire": [14],
    "bridge": [17],
}
TERRAIN = {"ground", "water"}


class Labelled:
    """One file's points, with their true and their predicted classes."""

    def __init__(self, path: Path, meanings: dict[str, list[str]], model: object) -> None:
        with open_scan(path) as scan:
            cloud = scan.read()
        blind = replace(cloud, codes=0 * cloud.codes, withheld=cloud.withheld & False)
        self.xyz, self._true, self._said = (
            cloud.xyz,
            cloud.codes,
            pcseg.predict(blind, model=model).codes,
        )
        self._meanings = {int(code): set(names) for code, names in meanings.items()}

    def said(self, names: set[str]) -> np.ndarray:
        return np.isin(self._said, [code for name in names for code in CODES[name]])

    def surely(self, names: set[str]) -> np.ndarray:
        return np.isin(self._true, [c for c, may in self._meanings.items() if may <= names])

    def surely_not(self, names: set[str]) -> np.ndarray:
        return np.isin(self._true, [c for c, may in self._meanings.items() if not may & names])

    def score(self, name: str) -> float:
        return self.iou(name) if name in CODES else getattr(self, name)()

    def iou(self, name: str) -> float:
        names = TERRAIN if name == "ground" else {name}
        true, said = self.surely(names), self.said(names)
        return 100 * (true & said).sum() / (true | (said & self.surely_not(names))).sum()

    def kappa(self) -> float:
        true, said = self.surely(TERRAIN), self.said(TERRAIN)
        by_chance = true.mean() * said.mean() + (~true).mean() * (~said).mean()
        return 100 * (1 - (true != said).mean() / (1 - by_chance))

    def spikes(self) -> float:
        """Ground over 2 m above the true terrain, in a million points."""
        xyz, true = self.xyz - self.xyz.min(axis=0), self.surely(TERRAIN)
        nodes = xyz[true][np.unique(xyz[true, :2].astype(int) @ [2**32, 1], return_index=True)[1]]
        x, y, z = xyz[self.said(TERRAIN) & ~true].T
        order = np.lexsort((x, y // 4))  # SciPy walks from each answer to the next
        terrain = LinearNDInterpolator(nodes[:, :2], nodes[:, 2])(x[order], y[order])
        return 1e6 * (z[order] > terrain + 2).sum() / len(xyz)

    def invented(self) -> float:
        """Objects and water where the survey rules them out, in a million points."""
        names = "building", "wire", "bridge", "water"
        return 1e6 * sum((self.said({name}) & self.surely_not({name})).mean() for name in names)


def survey_scores(data: Path, model: object) -> Iterator[tuple[str, dict[str, float]]]:
    for path in sorted(data.glob("validation/*/survey.toml")):
        survey = tomllib.loads(path.read_text("utf-8"))
        if wanted := ["kappa"] if survey.get("kappa") else survey["score"]:
            files = [
                Labelled(path.with_name(n), survey["labels"], model) for n in survey["sources"]
            ]
            yield (
                path.parent.name,
                {name: np.mean([f.score(name) for f in files]) for name in wanted},
            )


def accuracy(data: Path, work: Path) -> None:
    header("Survey", *map(str.capitalize, COLUMNS))
    surveys = dict(survey_scores(data, pcseg.load_model()))
    for survey, own in surveys.items():
        row(survey, *(f"{own[name]:.1f}" if name in own else "" for name in COLUMNS))
    means = [np.mean([own[name] for own in surveys.values() if name in own]) for name in COLUMNS]
    row("Mean", *(f"{mean:.1f}" for mean in means))
    print(f"\nmIoU over ground, vegetation and building: {np.mean(means[:3]):.1f}")
