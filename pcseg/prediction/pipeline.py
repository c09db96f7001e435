"""The stages of a prediction, in order."""

from collections.abc import Sequence

from pcseg.core.progress import Progress
from pcseg.core.spill import Spill
from pcseg.model.card import Card
from pcseg.prediction.checks import settle
from pcseg.prediction.classes import infer
from pcseg.prediction.labelling import Labelling
from pcseg.prediction.options import Options
from pcseg.runtime import Runner
from pcseg.scene.part import Part
from pcseg.scene.screening import store_parts
from pcseg.scene.store import Store


def label_scene(
    parts: Sequence[Part],
    context: Sequence[Part],
    spill: Spill,
    runner: Runner,
    options: Options,
    progress: Progress,
) -> Labelling:
    """All that lies between reading and writing, for an array, a file or a group of files."""
    scene = store(parts, context, runner.card, spill, options.threads)  # sets gross noise aside
    classes = infer(scene, runner, options, progress)  # tiles, pyramid, network, reprojection
    settle(classes, options.threads)  # the checks of whole objects that the card asks for
    return Labelling(classes, options)  # codes, heights above the ground, extra fields


def store(
    parts: Sequence[Part], context: Sequence[Part], card: Card, spill: Spill, threads: int | None
) -> Store:
    without_noise = "gross_noise" in card.before
    return store_parts(
        parts, card.grid_size, spill, threads, context=context, without_noise=without_noise
    )
