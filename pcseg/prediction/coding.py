"""From a point's class, its height, or the reason that it was set aside, to its code."""

import numpy as np

from pcseg.core import asprs
from pcseg.core.cloud import Cloud, has_code
from pcseg.model.card import Card
from pcseg.prediction.classes import NO_CLASS, Classes
from pcseg.prediction.options import Options
from pcseg.prediction.scheme import code_type, unclassified_code
from pcseg.scene.noise import HIGH, LOW
from pcseg.scene.screening import LONELY

Bands = dict[tuple[int, ...], list[float]]


def predicted_codes(
    cloud: Cloud, numbers: np.ndarray, reasons: np.ndarray, classes: Classes, options: Options
) -> tuple[np.ndarray, np.ndarray]:
    """And which points get none."""
    card = classes.card
    table = np.zeros(NO_CLASS + 1, np.promote_types(cloud.codes.dtype, code_type(card, options)))
    table[: len(card.classes)] = [c.codes[0] for c in card.classes]
    codes, without = table.take(numbers), numbers == NO_CLASS
    if bands := bands_of(card, options):
        banded = np.flatnonzero(has_code(codes, [band[0] for band in bands]))
        codes[banded] = _split(codes[banded], classes.heights(cloud.xyz.take(banded, 0)), bands)
    if reasons.any():
        for reason, code in _codes_aside(card).items():
            rows = np.flatnonzero(reasons == reason)
            codes[rows], without[rows] = code, False
    if options.trust:  # it may name one band of a class, or the code of gross noise
        if rest := unclassified_code(card):
            codes[has_code(codes, options.trust)] = rest
        without |= has_code(codes, options.trust)
    return codes, without


def bands_of(card: Card, options: Options) -> Bands:
    """The limits of each class whose codes are bands of height."""
    bands = {tuple(c.codes): c.height_limits for c in card.classes if c.height_limits}
    if options.vegetation_heights:
        bands[asprs.VEGETATION] = list(options.vegetation_heights)
    return bands


def _split(codes: np.ndarray, heights: np.ndarray, bands: Bands) -> np.ndarray:
    """With no ground in reach, a point is in the highest band."""
    for band, limits in bands.items():
        codes = np.where(codes == band[0], np.take(band, np.digitize(heights, limits)), codes)
    return codes


def _codes_aside(card: Card) -> dict[int, int]:
    """What to write for each reason to be set aside. Never a code that means something else."""
    codes = {code: code for code in asprs.NOISE if code not in card.codes}
    for number in card.classes_of("noise")[:1]:
        noise = card.classes[number]
        codes = {LOW: noise.codes[0], HIGH: noise.codes[-1 if noise.height_limits else 0]}
    if rest := unclassified_code(card):
        codes[LONELY] = rest
    return codes
