"""The class of each point of a stored scene, as the network gives it."""

import numpy as np

from pcseg.core.cloud import has_code
from pcseg.core.progress import Progress
from pcseg.model.card import Card
from pcseg.model.roles import TERRAIN
from pcseg.prediction.extras import HEIGHT, certainty_fields, field_names
from pcseg.prediction.logits import Answer, best_classes, map_logits
from pcseg.prediction.options import Options
from pcseg.prediction.reach import labelled_blocks
from pcseg.runtime import Runner
from pcseg.scene.ground import Ground
from pcseg.scene.store import Store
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

    def record(self, answer: Answer) -> int:
        window, rows, logits = answer
        slots, numbers = window.slots.take(rows), best_classes(logits, self.card)
        self.numbers()[slots] = numbers
        for name, values in certainty_fields(logits, numbers, self.card, self._extras):
            self.fields[name]()[slots] = values
        self.ground.add(window.scene, rows[has_code(numbers, self.card.classes_of(*TERRAIN))])
        return len(rows)


def infer(store: Store, runner: Runner, options: Options, progress: Progress) -> Classes:
    classes = Classes(store, runner.card, options)
    boxes = tiles(classes.blocks, options.tile_size, runner.card.tile_points)
    with progress.stage("Labelling", classes.blocks.counts.sum()) as advance:
        for count in map_logits(classes.record, store, boxes, runner, options.threads, options.tta):
            advance(count)
    return classes
