"""From a stored scene to the code and the extra fields of each of its points."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from pcseg import asprs
from pcseg.card import Card
from pcseg.cloud import Cloud, has_code
from pcseg.errors import PcsegError
from pcseg.parallel import map_ahead
from pcseg.prediction.extras import HEIGHT, certainty_fields, field_names
from pcseg.prediction.logits import Answer, best_classes, map_logits
from pcseg.prediction.options import Options
from pcseg.progress import Progress
from pcseg.runtime import Runner
from pcseg.scene.ground import Ground
from pcseg.scene.store import Part, Store
from pcseg.scene.tiling import tiles

Result = TypeVar("Result")

_NO_CLASS = 255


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
    if HEIGHT in options.extras and asprs.GROUND not in card.codes:
        raise PcsegError("Height above ground needs a model that predicts ground (code 2).")
    if options.vegetation_heights and asprs.VEGETATION not in _bands(card, Options()):
        raise PcsegError("This model has no bands of vegetation. Drop --vegetation-heights.")
    if options.write_to in [options.prefix + name for name in field_names(card, options.extras)]:
        raise PcsegError(
            f"{options.write_to!r} is also an extra field. Give --write-to another name."
        )


def code_type(card: Card) -> np.dtype:
    return np.dtype(np.uint8 if max(card.codes) < 256 else np.int32)


def map_labels(
    use: Callable[[LabelledPart], Result],
    store: Store,
    runner: Runner,
    options: Options,
    progress: Progress,
    *,
    las: bool,
) -> Iterator[Result]:
    """Label the scene, then call `use` for each of its own parts, on any thread.

    `las` says that the scene's codes follow the LAS convention.
    """
    labelling = _Labelling(store, runner.card, options, las)
    with progress.stage("Labelling", store.own.counts.sum()) as advance:
        boxes = tiles(store.own, options.tile_size, runner.card.tile_points)
        for count in map_logits(
            labelling.record, store, boxes, runner, options.threads, options.tta
        ):
            advance(count)
    if labelling.ground:
        labelling.ground.fill(options.threads)
    own = [pair for pair in zip(store.parts, store.first_slots, strict=True) if pair[0].own]
    return map_ahead(lambda pair: use(labelling.finish(*pair)), own, options.threads)


class _Labelling:
    def __init__(self, store: Store, card: Card, options: Options, las: bool) -> None:
        self._card, self._options, self._bands = card, options, _bands(card, options)
        self._keeps_others = las and not options.reclassify_all and not options.write_to
        self._codes = np.zeros(_NO_CLASS + 1, code_type(card))
        self._codes[: len(card.classes)] = [point_class.codes[0] for point_class in card.classes]
        self._classes = store.spill.full((store.slots,), _NO_CLASS, np.uint8)
        names = field_names(card, set(options.extras) - {HEIGHT})
        self._fields = {name: store.spill.full((store.slots,), 0, np.float32) for name in names}
        self.ground = Ground(store) if self._bands or HEIGHT in options.extras else None

    def record(self, answer: Answer) -> int:
        window, rows, logits = answer
        slots, classes = window.slots.take(rows), best_classes(logits, self._card)
        self._classes()[slots] = classes
        for name, values in certainty_fields(logits, classes, self._card, self._options.extras):
            self._fields[name]()[slots] = values
        if self.ground:
            self.ground.add(window.scene, rows[self._codes.take(classes) == asprs.GROUND])
        return len(rows)

    def finish(self, part: Part, first_slot: int) -> LabelledPart:
        cloud, span, options = (
            part.read(),
            np.s_[first_slot : first_slot + part.count],
            self._options,
        )
        classes = self._classes()[span]
        fields = {name: values()[span] for name, values in self._fields.items()}
        codes = self._codes.take(classes).astype(
            np.promote_types(cloud.codes.dtype, self._codes.dtype)
        )
        if self.ground:
            banded = np.flatnonzero(has_code(codes, [bands[0] for bands in self._bands]))
            heights = self.ground.heights(cloud.xyz.take(banded, 0))
            codes[banded] = self._split(codes[banded], heights)
            if HEIGHT in options.extras:
                fields[HEIGHT] = self.ground.heights(cloud.xyz)
        kept = (classes == _NO_CLASS) | has_code(cloud.codes, options.keep)
        if self._keeps_others:
            unlabelled = asprs.NEVER_CLASSIFIED, asprs.UNCLASSIFIED
            kept |= ~has_code(cloud.codes, [*unlabelled, *self._card.codes])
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
