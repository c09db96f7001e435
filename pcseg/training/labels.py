"""From a file's codes to the set of classes that each point may belong to.

A set is a bit mask over the card's classes. An empty set teaches nothing, and a full one
leaves the point to the model that is being fine-tuned.
"""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Self, get_args

import numpy as np

from pcseg.model.card import Card, PointClass
from pcseg.model.class_map import Meanings
from pcseg.model.roles import Role

RoleSets = Mapping[Role, np.uint64]


class Allowed:
    def __init__(
        self, classes: Sequence[PointClass], meanings: Meanings, *, retain: bool = False
    ) -> None:
        """With `retain`, a code that has no meaning may be any class."""
        self.everything = np.uint64(2 ** len(classes) - 1)
        self._otherwise = self.everything if retain else np.uint64(0)
        bits = {point_class.name: 1 << number for number, point_class in enumerate(classes)}
        self._sets = {
            code: sum(map(bits.__getitem__, {*names})) for code, names in meanings.items()
        }

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        allowed = np.full(len(codes), self._otherwise)
        for code, classes in self._sets.items():
            allowed[codes == code] = classes
        return allowed

    def is_label(self, sets: np.ndarray) -> np.ndarray:
        """Which of these sets say something."""
        return (sets > 0) & (sets != self.everything)

    def widened(self, code: int, classes: Iterable[int]) -> Self:
        """A copy in which the code may also be the classes of these numbers."""
        wider = copy.copy(self)
        more = sum(1 << int(number) for number in classes)
        wider._sets = self._sets | {code: self._sets[code] | more}
        return wider


def role_sets(card: Card) -> RoleSets:
    """The first class of each role. The set is empty if the card has none."""
    return {
        role: np.uint64(sum(1 << n for n in card.classes_of(role)[:1])) for role in get_args(Role)
    }


def as_flags(allowed: np.ndarray, classes: int) -> np.ndarray:
    return (allowed[:, None] >> np.arange(classes, dtype=np.uint64)) & 1 > 0


def certain_class(allowed: np.ndarray) -> np.ndarray:
    """The index of each point's one allowed class, or -1."""
    return np.where(np.bitwise_count(allowed) == 1, np.bitwise_count(allowed - 1).astype(int), -1)
