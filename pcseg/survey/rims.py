"""What a file leaves for its neighbours, so that none of them has to decode it again.

They need all its points within the network's margin. Farther out they need only the terrain, which
the lowest point of each pixel gives.
"""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from pcseg.card import Card
from pcseg.cloud import PART_POINTS, Cloud
from pcseg.io import Scan
from pcseg.io.faults import reading
from pcseg.prediction.loading import View
from pcseg.safe import atomic_write
from pcseg.scene import terrain
from pcseg.scene.blocks import CELLS_PER_BLOCK, PIXELS_PER_BLOCK
from pcseg.scene.scene import Scene
from pcseg.survey.neighbours import gaps


class Reach(NamedTuple):
    """Metres beyond a file's bounds."""

    margin: float
    terrain: float

    @classmethod
    def of(cls, card: Card) -> Self:
        block = card.grid_size * CELLS_PER_BLOCK
        margin = (math.ceil(card.margin / block) + 1) * block  # a tile ends on a whole block
        return cls(margin, margin + math.ceil(terrain.REACH / PIXELS_PER_BLOCK) * block)


class Rim(NamedTuple):
    stem: Path
    source: Path
    bounds: np.ndarray  # of its source

    @property
    def files(self) -> tuple[Path, Path]:
        """The lowest points, and the others."""
        return self.stem.with_suffix(".lowest"), self.stem.with_suffix(".rest")

    def lowest(self, card: Card) -> Iterator[Cloud]:
        return _read(self.files[0], card)


def write_rim(
    scan: Scan, rim: Rim, neighbours: np.ndarray, card: Card, view: View, threads: int | None
) -> None:
    """`neighbours` holds their bounds."""
    reach = Reach.of(card)

    def choose(part: Cloud) -> tuple[Cloud, Cloud]:
        cloud, usable = view(part)
        scene = Scene(cloud, card.grid_size, usable)
        if not len(scene.keys):
            return cloud[:0], cloud[:0]
        centres = np.tile((scene.positions + 0.5) * scene.block_size, 2)
        distances = np.full(len(centres), np.inf)
        for bounds in neighbours:
            np.minimum(distances, gaps(bounds, centres) - scene.block_size, out=distances)
        placed, blocks = scene.block_of_point >= 0, scene.block_of_point
        with np.errstate(over="ignore"):  # of points in no block
            lowest = scene.floors[blocks, scene.pixel_of_point] == cloud.xyz[:, 2].astype(
                np.float32
            )
        return (
            cloud[placed & lowest & (distances <= reach.terrain)[blocks]],
            cloud[placed & ~lowest & (distances <= reach.margin)[blocks]],
        )

    with atomic_write(rim.files[0]) as lowest, atomic_write(rim.files[1]) as rest:
        for clouds in scan.map_parts(choose, threads):
            for file, cloud in zip((lowest, rest), clouds, strict=True):
                fields = [cloud.field_or_nan(field.name) for field in card.fields]
                for column in (*cloud.columns[:5], *fields) if len(cloud) else ():
                    np.save(file, column)


def read_context(rims: Iterable[Rim], bounds: np.ndarray, card: Card) -> Iterator[Cloud]:
    """What a file with these bounds needs of its neighbours, in a few parts."""
    reach, clouds = Reach.of(card), []
    for rim in rims:
        for path, distance in zip(rim.files, (reach.terrain, reach.margin), strict=True):
            if gaps(bounds, rim.bounds[None])[0] > distance:
                continue
            x0, y0, x1, y1 = bounds + np.array([-1, -1, 1, 1]) * distance
            for cloud in _read(path, card):
                x, y, _ = cloud.xyz.T
                clouds.append(cloud[(x >= x0) & (x <= x1) & (y >= y0) & (y <= y1)])
                if sum(map(len, clouds)) >= PART_POINTS:
                    yield Cloud.concatenate(clouds)
                    clouds = []
    if clouds:
        yield Cloud.concatenate(clouds)


def _read(path: Path, card: Card) -> Iterator[Cloud]:
    fields = [field.name for field in card.fields]
    with reading(path), path.open("rb") as file:
        while file.peek(1):
            yield Cloud.from_columns([np.load(file) for _ in range(5 + len(fields))], fields)
