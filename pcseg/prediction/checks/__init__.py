"""Checks of whole objects, which are wider than the network can see.

Every rule reads the network's own answer, and no other rule's, so tiles do not show.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from pcseg.core.parallel import run_all
from pcseg.model.features import STEP_REACH, After
from pcseg.prediction.checks.bridges import bridges
from pcseg.prediction.checks.buildings import buildings
from pcseg.prediction.checks.correction import Correction
from pcseg.prediction.checks.ground import ground
from pcseg.prediction.checks.open_water import open_water
from pcseg.prediction.checks.water import water
from pcseg.prediction.checks.wires import wires
from pcseg.prediction.classes import Classes
from pcseg.prediction.overview import Overview, Plan, bits_of
from pcseg.scene.blocks import PIXELS_PER_BLOCK, Box, in_blocks
from pcseg.scene.store import Window
from pcseg.scene.tiling import tiles

_RULES: dict[After, Callable[[Plan], Iterator[Correction]]] = {
    "buildings": buildings,
    "ground": ground,
    "wires": wires,
    "open_water": open_water,
    "water": water,
    "bridges": bridges,
}
_TILE_POINTS = 3_000_000  # only rasters are read, so tiles can be large


def settle(classes: Classes, threads: int | None) -> None:
    if overview := classes.overview:
        boxes = tiles(classes.blocks, points=_TILE_POINTS)
        run_all(partial(_settle_tile, classes, overview), boxes, threads)


def _settle_tile(classes: Classes, overview: Overview, box: Box) -> None:
    names, side = classes.card.after, PIXELS_PER_BLOCK
    plan, covered = overview.plan(box.grown(in_blocks(max(STEP_REACH[name] for name in names))))
    corrections = [
        found._replace(pixels=pixels)
        for name in names
        for found in _RULES[name](plan)
        if not found.right or classes.card.classes_of(found.right)
        if (pixels := found.pixels & plan.holds(*found.wrong)).any()
    ]
    if not corrections:
        return
    wrong = np.logical_or.reduce([correction.pixels for correction in corrections])
    wrong = wrong.reshape(len(wrong) // side, side, -1, side).any(axis=(1, 3))
    inside = classes.blocks.only(classes.blocks.blocks_in(box))
    faulty = inside.only(wrong[tuple((inside.positions - covered[:2]).T)])
    for piece in tiles(faulty):
        window = classes.store.window(piece, faulty.keys[faulty.blocks_in(piece)])
        classes.overrule(window, _corrected(classes, overview, window, covered, corrections))


def _corrected(
    classes: Classes,
    overview: Overview,
    window: Window,
    covered: Box,
    corrections: Sequence[Correction],
) -> np.ndarray:
    """Where two corrections claim a point, the first has it."""
    scene, numbers = window.scene, classes.numbers()[window.slots]
    pixels = scene.pixels_in(covered, np.arange(len(numbers), dtype=np.uint32))
    bits, z = overview.bits.take(numbers), scene.cloud.xyz[:, 2]
    for found in reversed(corrections):
        rows = np.flatnonzero(found.pixels.take(pixels) & (bits & bits_of(*found.wrong) > 0))
        if found.above is not None:
            rows = rows[z[rows] > found.above.take(pixels[rows])]
        if found.below is not None:
            rows = rows[z[rows] < found.below.take(pixels[rows])]
        right = classes.card.classes_of(found.right) if found.right else []
        numbers[rows] = right[0] if right else classes.runners_up()[window.slots[rows]]
    return numbers
