"""Scoring a network on the held-out areas, through the code that predicts."""

from collections.abc import Sequence

import numpy as np

from pcseg.evaluation.metrics import Scores, confusion_matrix
from pcseg.prediction.logits import logits_of
from pcseg.runtime import Runner
from pcseg.training.dataset import Example
from pcseg.training.labels import certain_class


def validate(examples: Sequence[Example], runner: Runner) -> Scores | None:
    """Only points of one certain class count. None if there are no such points."""
    names = [point_class.name for point_class in runner.card.classes]
    confusion = np.zeros((len(names), len(names)), np.int64)
    for example in examples:
        for rows, logits in logits_of(example.scene, example.held_out, runner, threads=1):
            truth = certain_class(example.allowed[rows])
            confusion += confusion_matrix(truth, logits.argmax(axis=1), len(names))
    return Scores(names, confusion) if confusion.any() else None
