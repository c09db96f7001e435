"""The scores that follow from a confusion matrix."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from pcseg.core.cloud import count_codes


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Both hold class indices. Rows are the truth; points whose truth is -1 are left out."""
    pairs = (truth.astype(np.int64) + 1) * classes + predicted
    return np.bincount(pairs, minlength=(classes + 1) * classes)[classes:].reshape(classes, classes)


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}" if fraction >= 0 else "-"


@dataclass(frozen=True)
class TerrainError:
    """Differences in height between two terrains. It is false if it has none."""

    squares: float = 0  # their sum, in m2
    counts: Counter[int] = field(default_factory=Counter)  # by their size in millimetres

    @classmethod
    def of(cls, metres: np.ndarray) -> Self:
        sizes = np.abs(metres, dtype=np.float64)
        return cls(float(sizes @ sizes), Counter(count_codes((sizes * 1000).round().astype(int))))

    def __add__(self, other: TerrainError) -> TerrainError:
        return TerrainError(self.squares + other.squares, self.counts + other.counts)

    def __bool__(self) -> bool:
        return bool(self.counts)

    @property
    def rmse_cm(self) -> float:
        return 100 * (self.squares / self.counts.total()) ** 0.5

    @property
    def p95_cm(self) -> float:
        sizes, counts = np.transpose(sorted(self.counts.items()))
        return float(sizes[counts.cumsum().searchsorted(0.95 * counts.sum())] / 10)


@dataclass(frozen=True)
class Scores:
    """Fractions per class. One is NaN where nothing defines it, and the mean then skips it."""

    names: list[str]
    confusion: np.ndarray
    unscored: int = 0  # points whose true code stands for none of the classes
    terrain: TerrainError = field(default_factory=TerrainError)
    files: dict[str, Scores] = field(default_factory=dict)
    unjudged: frozenset[str] = frozenset()  # classes whose true points are among the unscored

    @property
    def support(self) -> np.ndarray:
        return self.confusion.sum(axis=1)

    @property
    def precision(self) -> np.ndarray:
        return self._hits_over(self.confusion.sum(axis=0))

    @property
    def recall(self) -> np.ndarray:
        return self._hits_over(self.support)

    @property
    def f1(self) -> np.ndarray:
        return self._hits_over((self.support + self.confusion.sum(axis=0)) / 2)

    @property
    def iou(self) -> np.ndarray:
        return self._hits_over(
            self.support + self.confusion.sum(axis=0) - self.confusion.diagonal()
        )

    @property
    def miou(self) -> float:
        return float(np.nanmean(self.iou)) if self.confusion.any() else np.nan

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / (self.confusion.sum() or np.nan))

    @property
    def headline(self) -> dict[str, float]:
        """The share of points that are right, and the IoU of each class that holds 1% of them.

        Bands of height are one class here, as a client would count them.
        """
        names = [re.sub("^(low|medium|high) (?=vegetation|noise)", "", name) for name in self.names]
        distinct = list(dict.fromkeys(names))
        merging = np.equal.outer(distinct, names).astype(np.int64)
        merged = Scores(distinct, merging @ self.confusion @ merging.T)
        common = np.flatnonzero(merged.support >= 0.01 * merged.support.sum())
        return {"right": merged.accuracy} | {
            f"{distinct[n]} IoU": float(merged.iou[n]) for n in common
        }

    def to_dict(self) -> dict[str, Any]:
        columns = {name: getattr(self, name) for name in ("iou", "precision", "recall", "f1")}
        terrain, files = self.terrain, self.files
        classes = [
            {"name": name, "count": int(self.support[row])}
            | {key: _number(values[row]) for key, values in columns.items()}
            for row, name in enumerate(self.names)
        ]
        return {
            "miou": _number(self.miou),
            "accuracy": _number(self.accuracy),
            "count": int(self.confusion.sum()),
            "unscored": self.unscored,
            "classes": classes,
            "confusion": self.confusion.tolist(),
            "terrain": {"rmse_cm": terrain.rmse_cm, "p95_cm": terrain.p95_cm} if terrain else None,
        } | ({"files": {name: own.to_dict() for name, own in files.items()}} if files else {})

    def _hits_over(self, totals: np.ndarray) -> np.ndarray:
        judged = (self.support > 0) | ~np.isin(self.names, list(self.unjudged))
        return self.confusion.diagonal() / np.where((totals > 0) & judged, totals, np.nan)


def _number(value: float) -> float | None:
    """JSON has no NaN."""
    return None if np.isnan(value) else float(value)
