"""From the classes of a scene to the code and the extra fields of each of its points."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pcseg.core import asprs
from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.model.card import Card
from pcseg.model.roles import TERRAIN
from pcseg.prediction.classes import Classes
from pcseg.prediction.coding import bands_of, predicted_codes
from pcseg.prediction.extras import HEIGHT, field_names, overruled_confidence
from pcseg.prediction.options import Options
from pcseg.prediction.scheme import has_class, is_kept, remapped
from pcseg.prediction.trust import closed_classes
from pcseg.scene.part import Part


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
    if options.vegetation_heights and asprs.VEGETATION not in bands_of(card, Options()):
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
        self.classes, self._options, self.card = classes, options, classes.card
        classes.copy_to_repeats()
        if bands_of(self.card, options) or options.trust or HEIGHT in options.extras:
            for ground in classes.grounds:
                ground.fill(options.threads)

    def of(self, part: Part, *, las: bool) -> LabelledPart:
        """`las` says that the part's own codes follow the LAS convention."""
        classes, options, cloud = self.classes, self._options, part.read()
        first = classes.store.first_slots[part]
        span = np.s_[first : first + part.count]
        numbers = classes.numbers()[span]
        fields = {name: values()[span] for name, values in classes.fields.items()}
        if HEIGHT in options.extras:
            fields[HEIGHT] = classes.heights(cloud.xyz)
        if classes.trust:
            said = numbers
            numbers = classes.trust.substituted(cloud, span, said, classes.heights)
            if "confidence" in fields:
                fields["confidence"] = overruled_confidence(fields["confidence"], numbers != said)
        codes, kept = predicted_codes(cloud, numbers, classes.store.aside()[span], classes, options)
        kept |= is_kept(cloud.codes, self.card, options, las=las)
        np.copyto(codes, cloud.codes, where=kept)
        if options.remap:
            codes = remapped(codes, options.remap)
        differs = codes != cloud.codes
        changed = differs & has_class(cloud.codes, self.card, las=las)
        fields = {options.prefix + name: values for name, values in fields.items()}
        return LabelledPart(cloud, Labels(codes, kept & ~differs, fields, changed), part.rows())
