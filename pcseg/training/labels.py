"""From a file's codes to the set of classes that each point may belong to.

A set is a bit mask over the card's classes. An empty set teaches nothing.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from pcseg import asprs
from pcseg.card import MOST_CLASSES, PointClass
from pcseg.errors import PcsegError
from pcseg.training.config import Labels


def classes_for(codes: Iterable[int], *, las: bool) -> list[PointClass]:
    """One class for each code that is a label."""
    meaningless = {asprs.NEVER_CLASSIFIED, *asprs.NOISE} if las else set()
    found = sorted(code for code in set(codes) - meaningless if code >= 0)
    if not 2 <= len(found) <= MOST_CLASSES:
        raise PcsegError(
            f"Training needs 2 to {MOST_CLASSES} classes, and the labels hold {len(found)}. "
            "Give classified scans, or list the classes in --config."
        )
    return [PointClass(name=asprs.name_of(code, asprs=las), codes=[code]) for code in found]


def allowed_classes(codes: np.ndarray, classes: Sequence[PointClass], labels: Labels) -> np.ndarray:
    bits = {point_class.name: 1 << number for number, point_class in enumerate(classes)}
    if unknown := {name for names in labels.values() for name in names} - set(bits):
        raise PcsegError(
            f"The config's labels name {min(unknown)!r}, which is not one of the classes: "
            f"{', '.join(bits)}."
        )
    meanings = {code: [point_class.name] for point_class in classes for code in point_class.codes}
    allowed = np.zeros(len(codes), np.uint64)
    for code, names in (meanings | labels).items():
        allowed[codes == code] = sum(bits[name] for name in set(names))
    return allowed


def as_flags(allowed: np.ndarray, classes: int) -> np.ndarray:
    return (allowed[:, None] >> np.arange(classes, dtype=np.uint64)) & 1 > 0


def certain_class(allowed: np.ndarray) -> np.ndarray:
    """The index of each point's one allowed class, or -1."""
    return np.where(np.bitwise_count(allowed) == 1, np.bitwise_count(allowed - 1).astype(int), -1)
