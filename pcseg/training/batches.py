"""What a task gives the training loop: batches to learn from, and a validation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from pcseg.core.spill import Spill
from pcseg.evaluation.metrics import Scores
from pcseg.model.card import Card
from pcseg.model.config import Config
from pcseg.runtime import Runner
from pcseg.scene.inputs import Tile, network_inputs
from pcseg.training.labels import as_flags

_FEWEST_CLOUDS = 2  # batch norm needs more than one row, even at the coarsest level
_MOST_CLOUDS = 32
_RARE = 0.02
_HEAVIEST = 4

# One view of some points or two, and the set of allowed classes of each row of logits.
Sample = tuple[list[Tile], np.ndarray]


@dataclass(frozen=True)
class Batch:
    inputs: dict[str, np.ndarray]
    allowed: np.ndarray  # for each row of logits, which classes are right; none if it is rehearsed
    weights: np.ndarray  # of each row in the loss
    twinned: bool  # the second half of the rows are the same points as the first, on another grid


class Draw(Protocol):
    def __call__(self, step: int, drawers: int = 1) -> Batch:
        """The same on every call, so that runs resume. `drawers` processes take steps in turn."""


class Dataset(NamedTuple):
    batch: Draw
    validate: Callable[[Runner], Scores | None]  # None if there is nothing to validate on


class TrainingData(Protocol):
    """A task's data, before it is known which card it is for: a new one or a checkpoint's."""

    config: Config  # with all that the data decides
    fingerprint: int  # tells a resumed run that it has the same data

    def card_entries(self) -> dict[str, Any]:
        """What the data decides about a new card, besides the config."""

    def dataset(self, card: Card, spill: Spill, start: Runner | None) -> Dataset:
        """`start` is the model that fine-tuning begins with."""


def fill_batch(samples: Iterator[Sample], cells: int, classes: int) -> Batch:
    """Take samples until they hold enough cells."""
    taken: list[Sample] = []
    while len(taken) < _FEWEST_CLOUDS or (cells > 0 and len(taken) < _MOST_CLOUDS):
        taken.append(next(samples))
        cells -= sum(len(tile.pyramid[0].points) for tile in taken[-1][0])
    views = len(taken[0][0])
    tiles = [sample[view] for view in range(views) for sample, _ in taken]
    allowed = np.concatenate([sets for _, sets in taken] * views)
    flags = as_flags(allowed, classes)
    return Batch(network_inputs(tiles), flags, _weights(flags), twinned=views == 2)


def _weights(allowed: np.ndarray) -> np.ndarray:
    """A point weighs more if even the commonest of its classes is rare in the batch."""
    flags = np.ascontiguousarray(allowed.T)  # NumPy reduces a short last axis slowly
    commonest = (flags * flags.mean(axis=1, keepdims=True, dtype=np.float32)).max(axis=0)
    return np.sqrt(_RARE / np.where(commonest, commonest, 1)).clip(1, _HEAVIEST)
