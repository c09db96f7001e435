"""Labelling a cloud in memory."""

from dataclasses import dataclass

import numpy as np

from pcseg import asprs
from pcseg.card import Card
from pcseg.cloud import Cloud, has_code
from pcseg.errors import PcsegError
from pcseg.prediction.extras import certainty_fields, field_names
from pcseg.prediction.logits import logits_of
from pcseg.prediction.options import Options
from pcseg.progress import Progress
from pcseg.runtime import Runner
from pcseg.scene.blocks import Scene
from pcseg.scene.ground import height_above_ground
from pcseg.scene.tiling import tiles


@dataclass(frozen=True)
class Labels:
    codes: np.ndarray
    kept: np.ndarray  # which points still have the code that they came with
    fields: dict[str, np.ndarray]


def check_options(card: Card, options: Options) -> None:
    if card.task == "classify":
        raise PcsegError("This model classifies whole clouds. Call `pcseg.classify` with it.")
    if "height_above_ground" in options.extras and asprs.GROUND not in card.codes:
        raise PcsegError("Height above ground needs a model that predicts ground (code 2).")
    if options.write_to in [options.prefix + name for name in field_names(card, options.extras)]:
        raise PcsegError(
            f"{options.write_to!r} is also an extra field. Give --write-to another name."
        )


def code_type(card: Card) -> np.dtype:
    return np.dtype(np.uint8 if max(card.codes) < 256 else np.int32)


def label(
    cloud: Cloud, runner: Runner, options: Options, progress: Progress, *, las: bool
) -> Labels:
    """`las` says that the cloud's codes follow the LAS convention."""
    card = runner.card
    scene = Scene(cloud, card.grid_size, usable=cloud.is_trusted(() if las else card.codes))
    first_codes = np.array([point_class.codes[0] for point_class in card.classes], code_type(card))
    codes = cloud.codes.astype(np.promote_types(cloud.codes.dtype, first_codes.dtype))
    fields = {name: np.zeros(len(cloud), np.float32) for name in field_names(card, options.extras)}

    with progress.stage("Labelling", scene.counts.sum()) as advance:
        boxes = tiles(scene, options.tile_size, card.tile_points)
        for rows, logits in logits_of(scene, boxes, runner, options.threads):
            codes[rows] = first_codes[logits.argmax(axis=1)]
            for name, values in certainty_fields(logits, card, options.extras).items():
                fields[name][rows] = values
            advance(len(rows))

    left_out = scene.block_of_point < 0
    _use_heights(scene, (codes == asprs.GROUND) & ~left_out, card, codes, fields, options.threads)
    kept = left_out | has_code(cloud.codes, options.keep)
    if las and not options.reclassify_all and not options.write_to:
        kept |= ~has_code(cloud.codes, [asprs.NEVER_CLASSIFIED, asprs.UNCLASSIFIED, *card.codes])
    np.copyto(codes, cloud.codes, where=kept)
    return Labels(codes, kept, {options.prefix + name: fields[name] for name in fields})


def _use_heights(
    scene: Scene,
    is_ground: np.ndarray,
    card: Card,
    codes: np.ndarray,
    fields: dict[str, np.ndarray],
    threads: int | None,
) -> None:
    """Split the classes that have height bands, and fill the field if it is wanted."""
    banded = [point_class for point_class in card.classes if point_class.height_limits]
    if "height_above_ground" in fields:
        with_noise = Scene(scene.cloud, scene.grid_size)
        heights = fields["height_above_ground"] = height_above_ground(
            with_noise, is_ground, threads
        )
    elif banded:
        heights = height_above_ground(scene, is_ground, threads)
    for point_class in banded:
        members = codes == point_class.codes[0]
        for limit, code in zip(point_class.height_limits, point_class.codes[1:], strict=True):
            members &= ~(heights < limit)  # with no ground in reach, the highest band
            np.copyto(codes, code, where=members)
