"""What a file leaves for the groups beside its own, so that none of them has to decode it again.

They need all its points near them. Farther out they need only the terrain, which the lowest point
of each pixel gives.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.core.parallel import map_ahead
from pcseg.core.progress import SILENT
from pcseg.core.safe import atomic_write
from pcseg.io import ReadOptions, open_scan
from pcseg.io.faults import reading
from pcseg.model.card import Card
from pcseg.prediction.pipeline import store
from pcseg.prediction.reach import Reach
from pcseg.prediction.reading import ViewOf, read_scan
from pcseg.scene.blocks import Blocks, Box
from pcseg.scene.tiling import tiles
from pcseg.survey.neighbours import gaps


class Rim(NamedTuple):
    path: Path
    source: Path

    def clouds(self, card: Card, bounds: np.ndarray) -> Iterator[Cloud]:
        """What a group with these bounds needs of it."""
        return self.near(bounds, Reach.of(card).terrain, [field.name for field in card.fields])

    def near(self, bounds: np.ndarray, reach: float, fields: Sequence[str] = ()) -> Iterator[Cloud]:
        x0, y0, x1, y1 = bounds + np.array([-1, -1, 1, 1]) * reach
        with reading(self.path), self.path.open("rb") as file:
            while file.peek(1):
                cloud = Cloud.from_columns([np.load(file) for _ in range(5 + len(fields))], fields)
                x, y, _ = cloud.xyz.T
                yield cloud[(x >= x0) & (x <= x1) & (y >= y0) & (y <= y1)]


def write_rim(
    card: Card,
    view_of: ViewOf,
    options: ReadOptions,
    job: tuple[Rim, np.ndarray],
    threads: int | None,
) -> Rim:
    """The job has the bounds of the groups that the rim serves."""
    (rim, served), reach = job, Reach.of(card)

    def distances(blocks: Blocks) -> np.ndarray:
        centres = np.tile((blocks.positions + 0.5) * blocks.block_size, 2)
        return np.min([gaps(bounds, centres) for bounds in served], axis=0) - blocks.block_size

    def choose(box: Box) -> Cloud:
        scene = whole.window(box).scene
        return scene.cloud[
            scene.is_lowest | (distances(scene) <= reach.points)[scene.block_of_point]
        ]

    with open_scan(rim.source, options) as scan, atomic_write(rim.path) as file:
        parts = read_scan(scan, card, view_of(scan, card), threads, SILENT)
        whole = store(parts, (), card, scan.spill, threads)  # so that the lowest are no noise
        near = whole.only(distances(whole) <= reach.terrain)
        for cloud in filter(len, map_ahead(choose, tiles(near), threads)):
            fields = [cloud.field_or_nan(field.name) for field in card.fields]
            for column in *cloud.columns[:5], *fields:
                np.save(file, column)
    return rim
