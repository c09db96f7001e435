"""The scores that follow from a confusion matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Both hold class indices. Rows are the truth; points whose truth is -1 are left out."""
    pairs = (truth.astype(np.int64) + 1) * classes + predicted
    return np.bincount(pairs, minlength=(classes + 1) * classes)[classes:].reshape(classes, classes)


@dataclass(frozen=True)
class Scores:
    """Fractions per class. One is NaN where nothing defines it, and the mean then skips it."""

    names: list[str]
    confusion: np.ndarray
    unscored: int = 0  # points whose true code stands for none of the classes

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
        return float(np.nanmean(self.iou))

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    def to_dict(self) -> dict[str, Any]:
        columns = {name: getattr(self, name) for name in ("iou", "precision", "recall", "f1")}
        classes = [
            {"name": name, "count": int(self.support[row])}
            | {key: None if np.isnan(v[row]) else float(v[row]) for key, v in columns.items()}
            for row, name in enumerate(self.names)
        ]
        return {
            "miou": self.miou,
            "accuracy": self.accuracy,
            "count": int(self.confusion.sum()),
            "unscored": self.unscored,
            "classes": classes,
            "confusion": self.confusion.tolist(),
        }

    def _hits_over(self, totals: np.ndarray) -> np.ndarray:
        return self.confusion.diagonal() / np.where(totals > 0, totals, np.nan)
