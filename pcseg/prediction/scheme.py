"""Between the codes that points came with and those that are delivered."""

from collections.abc import Mapping

import numpy as np

from pcseg.core import asprs
from pcseg.core.cloud import NO_CODE, count_codes, has_code
from pcseg.model.card import Card
from pcseg.prediction.options import Options


def is_kept(codes: np.ndarray, card: Card, options: Options, *, las: bool) -> np.ndarray:
    """Which points keep their codes, whatever the model says."""
    kept = has_code(codes, [*options.keep, *options.trust])
    if las and options.keeps_other_codes:
        replaced = [code for c in card.classes if not c.surveyed for code in c.codes]
        kept |= ~has_code(codes, [*asprs.UNLABELLED, *replaced, *options.relabel])
    return kept


def has_class(codes: np.ndarray, card: Card, *, las: bool) -> np.ndarray:
    """Outside LAS, 0 and 1 may be classes like any other."""
    classes = set() if las else set(card.codes) - {unclassified_code(card)}
    return ~has_code(codes, {NO_CODE, *asprs.UNLABELLED} - classes)


def unclassified_code(card: Card) -> int | None:
    """1, if that is what the model writes for the rest."""
    others = [card.classes[number].codes[0] for number in card.classes_of("other")]
    return asprs.UNCLASSIFIED if asprs.UNCLASSIFIED in others else None


def delivered_codes(card: Card, options: Options) -> list[int]:
    """All that a point can get, besides the one that it came with."""
    return [*(code for code in card.codes if code not in options.remap), *options.remap.values()]


def code_type(card: Card, options: Options) -> np.dtype:
    return np.dtype(np.uint8 if max([*card.codes, *options.remap.values()]) < 256 else np.int32)


def remapped(codes: np.ndarray, remap: Mapping[int, int]) -> np.ndarray:
    """All at once, so two codes can be swapped."""
    result = codes.copy()
    for code in remap.keys() & count_codes(codes):
        result[codes == code] = remap[code]
    return result
