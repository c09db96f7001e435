"""From pairs of a true and a predicted code to classes, and to scores."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pcseg.core import asprs
from pcseg.core.errors import PcsegError
from pcseg.evaluation.metrics import Scores
from pcseg.model.card import PointClass
from pcseg.model.class_map import ClassMap
from pcseg.model.roles import TERRAIN

NOISE = "noise"

_MOST_CODES = 256
_RELABELLED = {0, 1, asprs.GROUND, *asprs.VEGETATION, asprs.BUILDING, asprs.WIRE}

CodePairs = Counter[tuple[int, int]]  # points, by true and predicted code
NamePairs = Counter[tuple[str | None, str]]  # by class; None is a truth that is not scored


def count_pairs(truth: np.ndarray, predicted: np.ndarray) -> CodePairs:
    if truth.dtype == predicted.dtype == np.uint8:  # no sort needed
        counts = np.bincount(truth.astype(np.uint16) << 8 | predicted)
        return Counter({divmod(key, 256): int(counts[key]) for key in counts.nonzero()[0].tolist()})
    keys, counts = np.unique(pair_keys(truth, predicted), return_counts=True)
    pairs = zip(keys.view(np.int32).reshape(-1, 2).tolist(), counts.tolist(), strict=True)
    return Counter({(true, said): count for (true, said), count in pairs})


def pair_keys(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.stack([truth, predicted], axis=1, dtype=np.int32).view(np.int64)[:, 0]


def kept_from_the_truth(pairs: CodePairs) -> list[int]:
    """The LAS codes that `predict` leaves as they are, if every point that has one still has it."""
    changed = {true for true, said in pairs if true != said}
    return sorted({true for true, _ in pairs if true not in _RELABELLED} - changed)


def check_codes(path: Path, pairs: CodePairs) -> None:
    if len({code for pair in pairs for code in pair}) > _MOST_CODES:
        raise PcsegError(
            f"{path} and its prediction hold over {_MOST_CODES} codes. "
            "Name the field of classes with --label-field."
        )


class CodeMeanings:
    """What one file's codes stand for. With no classes in the map, each code is a class."""

    def __init__(self, path: Path, class_map: ClassMap, *, las: bool) -> None:
        self._path, self._las, self._classes = path, las, class_map.classes
        self._meanings = class_map.meanings(class_map.survey_of(path))

    def predicted(self, code: int) -> str:
        if not self._classes:
            return asprs.name_of(code, asprs=self._las)
        for point_class in self._classes:
            if code in point_class.codes:
                return point_class.name
        if code in asprs.NOISE:  # a model without such a class may still set gross noise aside
            return NOISE
        raise PcsegError(
            f"The prediction of {self._path} holds code {code}, which no class has. "
            "Add it to a class in --class-map."
        )

    def possible(self, code: int) -> list[str]:
        """The classes that a true code may stand for."""
        if code in self._meanings or self._classes or code < 0:
            return self._meanings.get(code, [])
        return [self.predicted(code)]

    def is_terrain(self, name: str) -> bool:
        listed = (c.with_role(las=self._las).role for c in self._classes if c.name == name)
        return next(listed, None) in TERRAIN if self._classes else name in TERRAIN

    def classes(self, true: int, predicted: int) -> tuple[str | None, str]:
        """A code of several classes is the predicted one if it may be, or else the first."""
        if not (possible := self.possible(true)):
            return None, ""
        said = self.predicted(predicted)
        return said if said in possible else possible[0], said

    def leave_out(self, codes: Iterable[int]) -> None:
        """Score no point whose true code is one of these."""
        self._meanings |= {code: [] for code in codes}

    def name_pairs(self, pairs: CodePairs) -> NamePairs:
        named = NamePairs()
        for pair, count in pairs.items():
            named[self.classes(*pair)] += count
        return named

    def classes_in(self, pairs: CodePairs) -> list[PointClass]:
        """Those of the map, or else one for each code."""
        codes = sorted({code for pair in pairs if self.possible(pair[0]) for code in pair})
        return self._classes or [
            PointClass.model_construct(name=self.predicted(code), codes=[code]) for code in codes
        ]


def scores_of(pairs: NamePairs, names: list[str]) -> Scores:
    confusion = np.array([[pairs[true, said] for said in names] for true in names], np.int64)
    return Scores(names, confusion.reshape(len(names), len(names)), pairs[None, ""])
