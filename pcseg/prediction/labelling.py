"""From the classes of a scene to the code and the extra fields of each of its points."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcseg.core import asprs
from pcseg.core.cloud import Cloud, has_code
from pcseg.core.errors import PcsegError
from pcseg.model.card import Card
from pcseg.model.roles import TERRAIN
from pcseg.prediction.classes import NO_CLASS, Classes
from pcseg.prediction.extras import HEIGHT, field_names
from pcseg.prediction.options import Options
from pcseg.scene.noise import HIGH, LOW
from pcseg.scene.part import Part
from pcseg.scene.screening import LONELY


@dataclass(frozen=True)
class Labels:
    codes: np.ndarray
    kept: np.ndarray  # which points still have the code that they came with
    fields: dict[str, np.ndarray]


class LabelledPart(NamedTuple):
    cloud: Cloud  # as it was read, but in the store's order, like the labels
    labels: Labels
    rows: np.ndarray

    def in_file_order(self) -> Labels:
        order, labels = np.empty_like(self.rows), self.labels
        order[self.rows] = np.arange(len(order), dtype=order.dtype)
        fields = {name: values.take(order) for name, values in labels.fields.items()}
        return Labels(labels.codes.take(order), labels.kept.take(order), fields)


def check_options(card: Card, options: Options) -> None:
    if card.task == "classify":
        raise PcsegError("This model classifies whole clouds. Call `pcseg.classify` with it.")
    if HEIGHT in options.extras and not card.classes_of(*TERRAIN):
        raise PcsegError("Height above ground needs a model with a class whose role is ground.")
    if options.vegetation_heights and asprs.VEGETATION not in _bands(card, Options()):
        raise PcsegError("This model has no bands of vegetation. Drop --vegetation-heights.")
    if options.write_to in [options.prefix + name for name in field_names(card, options.extras)]:
        raise PcsegError(
            f"{options.write_to!r} is also an extra field. Give --write-to another name."
        )


def code_type(card: Card) -> np.dtype:
    return np.dtype(np.uint8 if max(card.codes) < 256 else np.int32)


class Labelling:
    """The finished labels of a scene. Threads may ask for those of its parts."""

    def __init__(self, classes: Classes, options: Options) -> None:
        self._classes, self._options, self.card = classes, options, classes.card
        self._bands = _bands(self.card, options)
        self._codes = np.zeros(NO_CLASS + 1, code_type(self.card))
        self._codes[: len(self.card.classes)] = [c.codes[0] for c in self.card.classes]
        for repeats in reversed(classes.store.repeats):  # a stand-in may be a repeat itself
            slots, originals = repeats()
            for column in classes.numbers, classes.store.aside, *classes.fields.values():
                column()[slots] = column()[originals]
        if self._bands or HEIGHT in options.extras:
            classes.ground.fill(options.threads)

    def of(self, part: Part, *, las: bool) -> LabelledPart:
        """`las` says that the part's own codes follow the LAS convention."""
        classes, options, cloud = self._classes, self._options, part.read()
        first = classes.store.first_slots[part]
        span = np.s_[first : first + part.count]
        numbers = classes.numbers()[span]
        fields = {name: values()[span] for name, values in classes.fields.items()}
        codes = self._codes.take(numbers).astype(
            np.promote_types(cloud.codes.dtype, self._codes.dtype)
        )
        if self._bands:
            banded = np.flatnonzero(has_code(codes, [bands[0] for bands in self._bands]))
            heights = classes.ground.heights(cloud.xyz.take(banded, 0))
            codes[banded] = self._split(codes[banded], heights)
        if HEIGHT in options.extras:
            fields[HEIGHT] = classes.ground.heights(cloud.xyz)
        kept = numbers == NO_CLASS
        if (reasons := classes.store.aside()[span]).any():
            for reason, code in _codes_aside(self.card).items():
                rows = np.flatnonzero(reasons == reason)
                codes[rows], kept[rows] = code, False
        kept |= has_code(cloud.codes, options.keep)
        if las and options.keeps_other_codes:
            replaced = [code for c in self.card.classes if not c.surveyed for code in c.codes]
            kept |= ~has_code(cloud.codes, [asprs.NEVER_CLASSIFIED, asprs.UNCLASSIFIED, *replaced])
        np.copyto(codes, cloud.codes, where=kept)
        fields = {options.prefix + name: values for name, values in fields.items()}
        return LabelledPart(cloud, Labels(codes, kept, fields), part.rows())

    def _split(self, codes: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """With no ground in reach, a point is in the highest band."""
        for bands, limits in self._bands.items():
            codes = np.where(codes == bands[0], np.take(bands, np.digitize(heights, limits)), codes)
        return codes


def _bands(card: Card, options: Options) -> dict[tuple[int, ...], list[float]]:
    """The limits of each class whose codes are bands of height."""
    bands = {tuple(c.codes): c.height_limits for c in card.classes if c.height_limits}
    if options.vegetation_heights:
        bands[asprs.VEGETATION] = list(options.vegetation_heights)
    return bands


def _codes_aside(card: Card) -> dict[int, int]:
    """What to write for each reason to be set aside. Never a code that means something else."""
    codes = {code: code for code in asprs.NOISE if code not in card.codes}
    for number in card.classes_of("noise")[:1]:
        noise = card.classes[number]
        codes = {LOW: noise.codes[0], HIGH: noise.codes[-1 if noise.height_limits else 0]}
    for number in card.classes_of("other"):
        if card.classes[number].codes[0] == asprs.UNCLASSIFIED:
            codes[LONELY] = asprs.UNCLASSIFIED
    return codes
