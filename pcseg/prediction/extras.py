"""Extra fields that say how sure the network was."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from pcseg.model.card import Card
from pcseg.prediction.options import Extra

HEIGHT: Extra = "height_above_ground"


def certainty_fields(
    logits: np.ndarray, classes: np.ndarray, card: Card, extras: Collection[Extra]
) -> Iterator[tuple[str, np.ndarray]]:
    """`classes` are those that were chosen."""
    if not set(extras) - {HEIGHT}:
        return
    logs = np.ascontiguousarray(logits.T)  # NumPy reduces a short last axis slowly
    logs = logs - logs.max(axis=0)
    logs -= np.log(np.exp(logs).sum(axis=0))
    probabilities = np.exp(logs)
    if "confidence" in extras:
        yield "confidence", probabilities[classes, np.arange(len(classes))]
    if "entropy" in extras:
        yield "entropy", -(probabilities * logs).sum(axis=0)
    if "probabilities" in extras:
        yield from zip(_probability_names(card), probabilities, strict=True)


def overruled_confidence(confidence: np.ndarray, overruled: np.ndarray) -> np.ndarray:
    """The most that another class can have had."""
    return np.where(overruled, np.minimum(confidence, 1 - confidence), confidence)


def field_names(card: Card, extras: Collection[Extra]) -> list[str]:
    nothing = np.empty((0, len(card.classes)), np.float32), np.empty(0, np.uint8)
    return [*dict(certainty_fields(*nothing, card, extras)), *{HEIGHT} & set(extras)]


def _probability_names(card: Card) -> list[str]:
    """A class goes by its code if its name would not do as a field's."""
    return [
        f"probability_{c.name.replace(' ', '_')}"
        if re.fullmatch("[A-Za-z][A-Za-z0-9 ]{0,19}", c.name)
        else f"probability_{c.codes[0]}"
        for c in card.classes
    ]
