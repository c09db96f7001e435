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
from pcseg.prediction.extras import HEIGHT, field_names, overruled_confidence
from pcseg.prediction.options import Options
from pcseg.prediction.scheme import code_type, has_class, is_kept, remapped, unclassified_code
from pcseg.prediction.trust import closed_classes
from pcseg.scene.noise import HIGH, LOW
from pcseg.scene.part import Part
from pcseg.scene.screening import LONELY


@dataclass(frozen=True)
class Labels:
    codes: np.ndarray
    kept: np.ndarray  # which points still have the code that they came with
    fields: dict[str, np.ndarray]
    changed: np.ndarray  # which came with a class, and now have another


class LabelledPart(NamedTuple):
    cloud: Cloud  # as it was read, but in the store's order, like the labels
    labels: Labels
    rows: np.ndarray

    def in_file_order(self) -> Labels:
        order, labels = np.empty_like(self.rows), self.labels
        order[self.rows] = np.arange(len(order), dtype=order.dtype)
        fields = {name: values.take(order) for name, values in labels.fields.items()}
        codes, kept, changed = (c.take(order) for c in (labels.codes, labels.kept, labels.changed))
        return Labels(codes, kept, fields, changed)


def check_options(card: Card, options: Options) -> None:
    if card.task == "classify":
        raise PcsegError("This model classifies whole clouds. Call `pcseg.classify` with it.")
    if HEIGHT in options.extras and not card.classes_of(*TERRAIN):
        raise PcsegError("Height above ground needs a model with a class whose role is ground.")
    if options.vegetation_heights and asprs.VEGETATION not in _bands(card, Options()):
        raise PcsegError("This model has no bands of vegetation. Drop --vegetation-heights.")
    if len(closed_classes(card, options.trust)) == len(card.classes):
        raise PcsegError("--trust names every class of the model, so none is left. Name fewer.")
    if options.write_to in [options.prefix + name for name in field_names(card, options.extras)]:
        raise PcsegError(
            f"{options.write_to!r} is also an extra field. Give --write-to another name."
        )


class Labelling:
    """The finished labels of a scene. Threads may ask for those of its parts."""

    def __init__(self, classes: Classes, options: Options) -> None:
        self._classes, self._options, self.card = classes, options, classes.card
        self._bands, trust = _bands(self.card, options), classes.trust
        self._codes = np.zeros(NO_CLASS + 1, code_type(self.card, Options()))
        self._codes[: len(self.card.classes)] = [c.codes[0] for c in self.card.classes]
        columns = [classes.numbers, classes.store.aside, *classes.fields.values()]
        columns += trust.substitutes if trust else []
        for repeats in reversed(classes.store.repeats):  # a stand-in may be a repeat itself
            slots, originals = repeats()
            for column in columns:
                column()[slots] = column()[originals]
        self._grounds = (
            [trust.ground, classes.ground] if trust and trust.ground else [classes.ground]
        )
        for ground in self._grounds if self._bands or trust or HEIGHT in options.extras else ():
            ground.fill(options.threads)

    def of(self, part: Part, *, las: bool) -> LabelledPart:
        """`las` says that the part's own codes follow the LAS convention."""
        classes, options, cloud = self._classes, self._options, part.read()
        first = classes.store.first_slots[part]
        span = np.s_[first : first + part.count]
        numbers = classes.numbers()[span]
        fields = {name: values()[span] for name, values in classes.fields.items()}
        if HEIGHT in options.extras:
            fields[HEIGHT] = self._heights(cloud.xyz)
        if classes.trust:
            said, numbers = numbers, classes.trust.substituted(cloud, span, numbers, self._heights)
            if "confidence" in fields:
                fields["confidence"] = overruled_confidence(fields["confidence"], numbers != said)
        codes, kept = self._predicted(cloud, numbers, classes.store.aside()[span])
        kept |= is_kept(cloud.codes, self.card, options, las=las)
        np.copyto(codes, cloud.codes, where=kept)
        if options.remap:
            dtype = code_type(self.card, options)
            codes = remapped(codes.astype(np.promote_types(codes.dtype, dtype)), options.remap)
            codes = codes.astype(np.promote_types(cloud.codes.dtype, dtype))
        differs = codes != cloud.codes
        changed = differs & has_class(cloud.codes, self.card, las=las)
        fields = {options.prefix + name: values for name, values in fields.items()}
        return LabelledPart(cloud, Labels(codes, kept & ~differs, fields, changed), part.rows())

    def _predicted(
        self, cloud: Cloud, numbers: np.ndarray, reasons: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The codes, and which points get none. `reasons` are why some were set aside."""
        codes = self._codes.take(numbers).astype(
            np.promote_types(cloud.codes.dtype, self._codes.dtype)
        )
        if self._bands:
            banded = np.flatnonzero(has_code(codes, [bands[0] for bands in self._bands]))
            codes[banded] = self._split(codes[banded], self._heights(cloud.xyz.take(banded, 0)))
        without = numbers == NO_CLASS
        if reasons.any():
            for reason, code in _codes_aside(self.card).items():
                rows = np.flatnonzero(reasons == reason)
                codes[rows], without[rows] = code, False
        if trusted := self._options.trust:  # one band of a class may be, or the code of noise
            if rest := unclassified_code(self.card):
                codes[has_code(codes, trusted)] = rest
            without |= has_code(codes, trusted)
        return codes, without

    def _heights(self, xyz: np.ndarray) -> np.ndarray:
        """Above the trusted ground, and beyond its reach above the predicted."""
        heights = self._grounds[0].heights(xyz)
        for ground in self._grounds[1:]:
            rows = np.flatnonzero(np.isnan(heights))
            heights[rows] = ground.heights(xyz[rows])
        return heights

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
    if rest := unclassified_code(card):
        codes[LONELY] = rest
    return codes
