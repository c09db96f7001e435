"""The classes that a scan came with, and that the user vouches for.

The network and the checks may still give such a class to other points, because they reason about
whole surfaces. Those points get a substitute at the end, when their heights are known.
"""

from collections.abc import Callable, Collection

import numpy as np

from pcseg.core.cloud import Cloud, has_code
from pcseg.core.spill import Spilled
from pcseg.model.card import Card, PointClass
from pcseg.model.roles import TERRAIN, Role
from pcseg.prediction.logits import best_classes
from pcseg.scene.ground import Ground
from pcseg.scene.store import Store

_NEVER_LOW: tuple[Role, ...] = ("building", "bridge", "wire", "tower", "water")
_UNFIT_ROLES: tuple[tuple[Role, ...], ...] = ((*_NEVER_LOW, "noise"), TERRAIN)  # low, and high
_LOW = 1.5  # metres above the ground
_ON_THE_GROUND = 0.5
_UNFIT = 1e4  # off a logit, so that the class is only chosen for want of any other


class Trust:
    def __init__(self, store: Store, card: Card, codes: Collection[int]) -> None:
        self._card = card
        self._numbers = {c: n for n, k in enumerate(card.classes) for c in k.codes if c in codes}
        self._closed = closed_classes(card, codes)
        # Each point's best open class if it lies low, and if it does not.
        self.substitutes: list[Spilled] = [
            store.spill.full((store.slots,), 0, np.uint8) for _ in range(2)
        ]
        self.ground = None
        if ground_codes(card, codes):
            terrain = [c for c, n in self._numbers.items() if n in card.classes_of(*TERRAIN)]
            self.ground = Ground.of_codes(store, terrain)

    def impose(self, codes: np.ndarray, numbers: np.ndarray) -> None:
        """Give the trusted points their own classes."""
        for code, number in self._numbers.items():
            numbers[codes == code] = number

    def record(self, slots: np.ndarray, logits: np.ndarray) -> None:
        for substitutes, unfit in zip(self.substitutes, _UNFIT_ROLES, strict=True):
            penalties = np.zeros(len(self._card.classes), np.float32)
            penalties[self._card.classes_of(*unfit)] = _UNFIT
            penalties[self._closed] = np.inf
            substitutes()[slots] = best_classes(logits - penalties, self._card)[0]

    def substituted(
        self,
        cloud: Cloud,
        span: slice,
        numbers: np.ndarray,
        heights_of: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """The classes of the points of these slots, once none contradicts what is trusted."""
        doubtful = [*self._closed, *(self._card.classes_of(*_NEVER_LOW) if self.ground else ())]
        rows = np.flatnonzero(has_code(numbers, doubtful) & ~cloud.vouched_for)
        xyz, said = cloud.xyz.take(rows, 0), numbers[rows]
        heights, wrong = heights_of(xyz), has_code(said, self._closed)
        if self.ground:
            flat = ~wrong & (heights < _ON_THE_GROUND)
            wrong[flat] = self.ground.flanks(xyz[flat])
        is_terrain = has_code(said, self._card.classes_of(*TERRAIN))
        is_low = np.where(np.isnan(heights), is_terrain, heights < _LOW)
        low, high = (substitutes()[span][rows] for substitutes in self.substitutes)
        numbers = numbers.copy()
        numbers[rows] = np.where(wrong, np.where(is_low, low, high), said)
        return numbers


def closed_classes(card: Card, trusted: Collection[int]) -> list[int]:
    """Those that have no code left to give."""
    return [n for n, c in enumerate(card.classes) if set(_written(c)) <= set(trusted)]


def ground_codes(card: Card, trusted: Collection[int]) -> list[int]:
    """Those of the trusted codes that the model writes for ground."""
    written = (code for n in card.classes_of("ground") for code in _written(card.classes[n]))
    return [code for code in written if code in trusted]


def _written(point_class: PointClass) -> list[int]:
    return point_class.codes if point_class.height_limits else point_class.codes[:1]
