"""The areas of labelled scans that are kept from training, and the scores on them."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from pcseg.evaluation.metrics import Scores, confusion_matrix
from pcseg.prediction.logits import Answer, best_classes, map_logits
from pcseg.runtime import Runner
from pcseg.scene.blocks import Box
from pcseg.training.dataset import Example
from pcseg.training.labels import certain_class

_AREA_BLOCKS = 4  # along its side
_MOST_AREAS = 300
_FEWEST_POINTS = 20


def areas_of(example: Example, blocks: np.ndarray | slice = slice(None)) -> list[Box]:
    """The squares that hold these blocks."""
    squares = np.unique(example.store.positions[blocks] // _AREA_BLOCKS, axis=0) * _AREA_BLOCKS
    return [Box(x, y, x + _AREA_BLOCKS, y + _AREA_BLOCKS) for x, y in squares.tolist()]


def hold_out(examples: Sequence[Example], share: float, seed: int) -> None:
    """Whole areas, because a point's neighbours would give its class away.

    An area is passed over if it has too few labels to score, or if training would miss it badly:
    for its size, or because half of a class would be gone.
    """
    areas = [(example, box) for example in examples for box in _candidates(example)]
    totals = sum((example.count_sets() for example in examples), Counter[int]())
    total, held = totals.total(), Counter[int]()
    for number in np.random.default_rng(seed).permutation(len(areas))[:_MOST_AREAS]:
        if (room := share * total - held.total()) <= 0:
            return
        example, box = areas[number]
        own = example.count_sets(box)
        spared = all(2 * (held[classes] + own[classes]) <= totals[classes] for classes in own)
        if spared and _FEWEST_POINTS <= own.total() <= room + total / 4:
            example.held_out.append(box)
            held += own


def _candidates(example: Example) -> list[Box]:
    """Where most points have no label, the centres of crops show where the others are."""
    if 2 * example.count_sets().total() > example.codes.total():
        return areas_of(example)
    return areas_of(example, example.store.blocks_of(example.centres.xyz))


def validate(examples: Sequence[Example], runner: Runner) -> Scores | None:
    """Through the code that predicts. Only points of one certain class count."""
    names = [point_class.name for point_class in runner.card.classes]

    def count(example: Example, answer: Answer) -> np.ndarray:
        truth = certain_class(example.allowed(answer.window.scene.cloud.codes[answer.rows]))
        return confusion_matrix(truth, best_classes(answer.logits, runner.card)[0], len(names))

    confusion = np.zeros((len(names), len(names)), np.int64)
    for example in examples:
        confusion += sum(
            map_logits(partial(count, example), example.store, example.held_out, runner, 1)
        )
    doubtful = [own for example in examples for own in example.count_sets() if own.bit_count() > 1]
    unjudged = {name for n, name in enumerate(names) if any(own >> n & 1 for own in doubtful)}
    return Scores(names, confusion, unjudged=frozenset(unjudged)) if confusion.any() else None
