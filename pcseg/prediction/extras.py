"""Extra fields that say how sure the network was."""

import re
from collections.abc import Collection

import numpy as np

from pcseg.card import Card
from pcseg.prediction.options import Extra


def certainty_fields(
    logits: np.ndarray, card: Card, extras: Collection[Extra]
) -> dict[str, np.ndarray]:
    if not set(extras) - {"height_above_ground"}:
        return {}
    logs = np.ascontiguousarray(logits.T)  # NumPy reduces a short last axis slowly
    logs = logs - logs.max(axis=0)
    logs -= np.log(np.exp(logs).sum(axis=0))
    probabilities, fields = np.exp(logs), {}
    if "confidence" in extras:
        fields["confidence"] = probabilities.max(axis=0)
    if "entropy" in extras:
        fields["entropy"] = -(probabilities * logs).sum(axis=0)
    if "probabilities" in extras:
        fields |= dict(zip(_probability_names(card), probabilities, strict=True))
    return fields


def field_names(card: Card, extras: Collection[Extra]) -> list[str]:
    names = list(certainty_fields(np.empty((0, len(card.classes)), np.float32), card, extras))
    return names + ["height_above_ground"] * ("height_above_ground" in extras)


def _probability_names(card: Card) -> list[str]:
    """A class goes by its code if its name would not do as a field's."""
    return [
        f"probability_{c.name.replace(' ', '_')}"
        if re.fullmatch("[A-Za-z][A-Za-z0-9 ]{0,19}", c.name)
        else f"probability_{c.codes[0]}"
        for c in card.classes
    ]
