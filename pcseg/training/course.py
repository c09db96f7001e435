"""What a task gives the training loop: batches to learn from, and a validation."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from pcseg.card import Card
from pcseg.cloud import Cloud
from pcseg.evaluation.metrics import Scores
from pcseg.runtime import Runner
from pcseg.scene.inputs import Tile, network_inputs
from pcseg.training.labels import as_flags

_FEWEST_CLOUDS = 2  # batch norm needs more than one row, even at the coarsest level
_MOST_CLOUDS = 32

# One view of some points or two, and the set of allowed classes of each row of logits.
Sample = tuple[list[Tile], np.ndarray]


@dataclass(frozen=True)
class Batch:
    inputs: dict[str, np.ndarray]
    allowed: np.ndarray  # for each row of logits, which classes are right
    twinned: bool  # the second half of the rows are the same points as the first, on another grid


class Course(NamedTuple):
    batch: Callable[[int], Batch]  # depends only on the seed and the step, so that runs resume
    validate: Callable[[Runner], Scores | None]  # None if there is nothing to validate on


class Syllabus(Protocol):
    """A task's data, before it is known which card it is for: a new one or a checkpoint's."""

    fingerprint: int  # tells a resumed run that it has the same data

    def card_entries(self) -> dict[str, Any]:
        """What the data and the config decide about a new card."""

    def course(self, card: Card) -> Course: ...


def fingerprint(training: Iterable[Cloud], validation: Iterable[Cloud]) -> int:
    """Of the coordinates in metres and the labels, whatever the files' names and order."""
    return sum(
        zlib.crc32(cloud.codes.tobytes() + cloud.xyz.astype(np.float32).tobytes(), role)
        for role, clouds in enumerate((training, validation))
        for cloud in clouds
    )


def fill_batch(samples: Iterator[Sample], cells: int, classes: int) -> Batch:
    """Take samples until they hold enough cells."""
    taken: list[Sample] = []
    while len(taken) < _FEWEST_CLOUDS or (cells > 0 and len(taken) < _MOST_CLOUDS):
        taken.append(next(samples))
        cells -= sum(len(tile.pyramid[0].points) for tile in taken[-1][0])
    views = len(taken[0][0])
    tiles = [sample[view] for view in range(views) for sample, _ in taken]
    allowed = np.concatenate([sets for _, sets in taken] * views)
    return Batch(network_inputs(tiles), as_flags(allowed, classes), twinned=views == 2)
