"""Colour, intensity and other fields as inputs of a network."""

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.core.fields import OF_ANY_DEPTH
from pcseg.model.card import InputField
from pcseg.model.features import FIELD_COLUMNS

_FARTHEST = 4  # spreads from the centre


def usable_values(sample: Cloud, name: str) -> np.ndarray:
    """Empty if the field is missing or constant, as when a sensor has none."""
    values = sample.field_or_nan(name).astype(np.float64)
    values = values[np.isfinite(values)]
    return values if len(values) and np.ptp(values) else values[:0]


def rescaling(values: np.ndarray, name: str, centre: float) -> float:
    """The power of 256 that brings these values closest to the centre, and within 16 bits.

    So a scan that is only dark, as one of a lake is, does not pass for one of fewer bits.
    """
    if name not in OF_ANY_DEPTH or values.mean() <= 0 or centre <= 0:
        return 1
    room = (16 - np.log2(values.max())) // 8
    return 256.0 ** min(round(np.log2(centre / values.mean()) / 8), max(room, 0))


def field_columns(values: np.ndarray, field: InputField, sample: Cloud) -> np.ndarray:
    """`sample` is of the whole scan that the values come from."""
    if not len(usual := usable_values(sample, field.name)):
        return np.zeros((len(values), FIELD_COLUMNS), np.float32)
    known = np.isfinite(values)
    scaled = np.where(known, values, 0) * rescaling(usual, field.name, field.centre)
    standard = ((scaled - field.centre) / field.spread).clip(-_FARTHEST, _FARTHEST)
    return np.column_stack([standard * known, known])
