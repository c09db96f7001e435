"""The class of each point of a stored scene, as the network gives it."""

import numpy as np

from pcseg.core.cloud import has_code
from pcseg.core.progress import Progress
from pcseg.model.card import Card
from pcseg.model.roles import TERRAIN
from pcseg.prediction.extras import HEIGHT, certainty_fields, field_names, overruled_confidence
from pcseg.prediction.logits import Answer, best_classes, map_logits
from pcseg.prediction.options import Options
from pcseg.prediction.overview import Overview
from pcseg.prediction.reach import labelled_blocks
from pcseg.prediction.trust import Trust
from pcseg.runtime import Runner
from pcseg.scene.ground import Ground
from pcseg.scene.store import Store, Window
from pcseg.scene.tiling import tiles

NO_CLASS = 255


class Classes:
    """By the store's slots. They cover the context near the scene's own points, too."""

    def __init__(self, store: Store, card: Card, options: Options) -> None:
        self.store, self.card, self._extras = store, card, set(options.extras) - {HEIGHT}
        self.blocks = store.near_own(labelled_blocks(card))
        self.numbers = store.spill.full((store.slots,), NO_CLASS, np.uint8)
        self.fields = {
            name: store.spill.full((store.slots,), 0, np.float32)
            for name in field_names(card, self._extras)
        }
        self.ground = Ground(store)
        self.trust = Trust(store, card, options.trust) if options.trust else None
        self.grounds = [self.ground]
        if self.trust and self.trust.ground:
            self.grounds.insert(0, self.trust.ground)
        # What the checks need.
        self.runners_up = store.spill.full((store.slots if card.after else 0,), 0, np.uint8)
        self.overview = Overview(store, card) if card.after else None

    def record(self, answer: Answer) -> int:
        window, rows, logits = answer
        slots, (numbers, runners_up) = window.slots.take(rows), best_classes(logits, self.card)
        if self.trust:
            self.trust.impose(window.scene.cloud.codes.take(rows), numbers)
            self.trust.record(slots, logits)
        self.numbers()[slots] = numbers
        for name, values in certainty_fields(logits, numbers, self.card, self._extras):
            self.fields[name]()[slots] = values
        self._set_ground(window, rows, numbers)
        if self.overview:
            self.runners_up()[slots] = runners_up
            self.overview.add(window.scene, rows, numbers, logits)
        return len(rows)

    def overrule(self, window: Window, numbers: np.ndarray) -> None:
        """Give other classes to some of the window's points, but not to trusted ones."""
        before = self.numbers()[window.slots]
        numbers = np.where(window.scene.cloud.vouched_for, before, numbers)
        self.numbers()[window.slots] = numbers
        if confidence := self.fields.get("confidence"):
            was = confidence()[window.slots]
            confidence()[window.slots] = overruled_confidence(was, numbers != before)
        self.ground.clear(window.scene)
        self._set_ground(window, np.arange(len(numbers), dtype=np.uint32), numbers)

    def copy_to_repeats(self) -> None:
        """From the points that stood in for them."""
        columns = [self.numbers, self.store.aside, *self.fields.values()]
        columns += self.trust.substitutes if self.trust else []
        for repeats in reversed(self.store.repeats):  # a stand-in may be a repeat itself
            slots, originals = repeats()
            for column in columns:
                column()[slots] = column()[originals]

    def heights(self, xyz: np.ndarray) -> np.ndarray:
        """Above the trusted ground, and beyond its reach above the predicted. Fill them first."""
        heights = self.grounds[0].heights(xyz)
        for ground in self.grounds[1:]:
            rows = np.flatnonzero(np.isnan(heights))
            heights[rows] = ground.heights(xyz[rows])
        return heights

    def _set_ground(self, window: Window, rows: np.ndarray, numbers: np.ndarray) -> None:
        self.ground.add(window.scene, rows[has_code(numbers, self.card.classes_of(*TERRAIN))])


def infer(store: Store, runner: Runner, options: Options, progress: Progress) -> Classes:
    classes = Classes(store, runner.card, options)
    boxes = tiles(classes.blocks, options.tile_size, runner.card.tile_points)
    with progress.stage("Labelling", classes.blocks.counts.sum()) as advance:
        for count in map_logits(classes.record, store, boxes, runner, options.threads, options.tta):
            advance(count)
    return classes
