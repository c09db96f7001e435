"""What a file's codes mean, as far as the model that is being fine-tuned can tell."""

from collections import Counter
from functools import partial

import numpy as np

from pcseg.core.asprs import NEVER_CLASSIFIED, UNCLASSIFIED, name_of
from pcseg.core.errors import PcsegError
from pcseg.evaluation.codes import CodePairs, count_pairs
from pcseg.model.card import Card
from pcseg.model.roles import TERRAIN
from pcseg.prediction.logits import Answer, best_classes, map_logits
from pcseg.runtime import Runner
from pcseg.training.dataset import Example, LabelledScan
from pcseg.training.held_out import areas_of
from pcseg.training.labels import Allowed

_LEFT_OVER = 0.1  # of a class; where more of it has code 1, nobody has been through it


def settle_meanings(scan: LabelledScan, example: Example, start: Runner, areas: int) -> Allowed:
    """Code 1 is "other" only in a file that was classified throughout."""
    card, codes = start.card, example.codes
    doubtful = codes[UNCLASSIFIED] > codes[NEVER_CLASSIFIED] and _reads_1_as_other(card, scan)
    if scan.asprs and not doubtful:
        return example.allowed
    boxes = np.random.default_rng(0).permutation(len(squares := areas_of(example)))[:areas]
    found = list(
        map_logits(partial(_look, card), example.store, map(squares.__getitem__, boxes), start, 1)
    )
    pairs = sum((pairs for pairs, _ in found), CodePairs())
    if not scan.asprs:
        _refuse_another_scheme(scan, card, pairs)
    if not doubtful:
        return example.allowed
    said, left = Counter[int](), Counter[int]()
    for (code, number), count in pairs.items():
        said[number] += count
        left[number] += count * (code == UNCLASSIFIED)
    terrain = card.classes_of(*TERRAIN)
    untouched = 3 * sum(blank for _, blank in found) > left.total() or 2 * sum(
        left[n] for n in terrain
    ) > sum(said[n] for n in terrain)
    unfinished = [number for number in said if left[number] > _LEFT_OVER * said[number]]
    return example.allowed.widened(
        UNCLASSIFIED, range(len(card.classes)) if untouched else unfinished
    )


def _reads_1_as_other(card: Card, scan: LabelledScan) -> bool:
    owners = (c for c in card.classes if UNCLASSIFIED in c.codes and c.role == "other")
    return any(scan.asprs or c.name == name_of(UNCLASSIFIED) for c in owners)


def _look(card: Card, answer: Answer) -> tuple[CodePairs, int]:
    """Points by their code and the model's class, and those in blocks of nothing but code 1."""
    scene = answer.window.scene
    codes, blocks = scene.cloud.codes[answer.rows], scene.block_of_point[answer.rows]
    blank = np.bincount(blocks, codes != UNCLASSIFIED)[blocks] == 0
    return count_pairs(codes, best_classes(answer.logits, card)[0]), int(blank.sum())


def _refuse_another_scheme(scan: LabelledScan, card: Card, pairs: CodePairs) -> None:
    """Outside LAS a code is just a number. No correction gives a class wholly other points."""
    for number, point_class in enumerate(card.classes):
        labelled = Counter({pair: n for pair, n in pairs.items() if pair[0] in point_class.codes})
        said = Counter({pair: n for pair, n in pairs.items() if pair[1] == number})
        fewer = min(labelled.total(), said.total())
        if fewer > 0.1 * pairs.total() and (labelled & said).total() < 0.05 * fewer:
            raise PcsegError(
                f"In {scan.path}, code {point_class.codes[0]} does not seem to be "
                f"{point_class.name}, as it is in the model of --from. "
                "List the file's own classes in --config."
            )
