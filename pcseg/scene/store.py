"""A scene of any size and in any order, from which any rectangle can be read.

Each part of the input is sorted by block on its own and spilled. A rectangle is then a few runs
of each part, and results find their way back to the file's order one part at a time.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate
from threading import Lock
from typing import Self

import numpy as np

from pcseg.cloud import Cloud
from pcseg.parallel import map_ahead
from pcseg.scene.blocks import PIXELS_PER_BLOCK, Blocks, Box, expand_runs, keys_in, locate
from pcseg.scene.grouping import group
from pcseg.scene.scene import Scene, lower_floors
from pcseg.spill import Spill, Spilled

BYTES_PER_POINT = 36  # without fields

Thin = Callable[[np.ndarray], np.ndarray]  # takes some rows out

_SAME_PLACE = 0.001  # metres
_HASH = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


@dataclass(frozen=True)
class Part:
    """Points in the order of their blocks, then those that are in none."""

    own: bool  # or only context, from another file
    count: int
    columns: list[Spilled]
    field_names: list[str]
    rows: Spilled  # where each point came in the input's part
    index: Spilled  # the key of each block, its first point and the end of its points
    box: Box
    has_returns: bool
    sample: Cloud

    @classmethod
    def of(
        cls,
        cloud: Cloud,
        usable: np.ndarray | None,
        grid_size: float,
        spill: Spill,
        *,
        own: bool = True,
        sample_share: float = 0,
    ) -> Self:
        scene = Scene(cloud, grid_size, usable)
        placed = scene.rows_in(np.arange(len(scene.keys)))
        rows = np.concatenate([placed, np.flatnonzero(scene.block_of_point < 0).astype(np.uint32)])
        cloud, ends = cloud[rows], scene.counts.cumsum()
        return cls(
            own=own,
            count=len(cloud),
            columns=list(map(spill.put, cloud.columns)),
            field_names=list(cloud.fields),
            rows=spill.put(rows),
            index=spill.put(np.stack([scene.keys, ends - scene.counts, ends])),
            box=Box.around(scene.positions) if len(placed) else Box(0, 0, 0, 0),
            has_returns=scene.has_returns,
            sample=cloud[: len(placed)].sample(sample_share),
        )

    def read(self) -> Cloud:
        return Cloud.from_columns((column() for column in self.columns), self.field_names)

    def places_in(self, box: Box) -> np.ndarray:
        keys, starts, ends = self.index()
        begins, stops = keys_in(keys, box)
        begins, stops = begins[stops > begins], stops[stops > begins]
        return expand_runs(starts[begins], ends[stops - 1])


@dataclass(frozen=True)
class Window:
    scene: Scene
    slots: np.ndarray  # each point's number in the store


class Store(Blocks):
    """Its parts are numbered through, in slots. Only the table of blocks stays in memory."""

    def __init__(
        self, parts: Iterable[Part], grid_size: float, spill: Spill, threads: int | None = None
    ) -> None:
        self.parts, self.spill = list(parts), spill
        super().__init__(*_merged(self.parts), grid_size)
        # The blocks that hold more than context.
        keys, _ = _merged(part for part in self.parts if part.own)
        self.own = Blocks(keys, self.counts[self.keys.searchsorted(keys)], grid_size)
        *self.first_slots, self.slots = accumulate((p.count for p in self.parts), initial=0)
        self.has_returns = any(part.has_returns for part in self.parts)
        self.sample = Cloud.concatenate([part.sample for part in self.parts])
        self._floors, self._lock = self.new_raster(), Lock()
        for _ in map_ahead(self._add_floors, self.parts, threads):
            pass

    @classmethod
    def of(cls, cloud: Cloud, grid_size: float) -> Self:
        spill = Spill()
        return cls([Part.of(cloud, None, grid_size, spill)], grid_size, spill, threads=1)

    @property
    def floors(self) -> np.ndarray:
        return self._floors()

    def new_raster(self, side: int = PIXELS_PER_BLOCK) -> Spilled:
        """A square of empty pixels for each block."""
        return self.spill.full((len(self.keys), side**2), np.inf, np.float32)

    def read(self, box: Box, thin: Thin | None = None) -> tuple[Cloud, np.ndarray]:
        """The points in the box, and their slots. Context that repeats a point is left out."""
        clouds, slots, own = [self.sample[:0]], [np.empty(0, np.int64)], 0
        for part, first in zip(self.parts, self.first_slots, strict=True):
            if part.box.meets(box) and len(places := part.places_in(box)):
                places = thin(places) if thin else places
                clouds.append(part.read()[places])
                slots.append(places + first)
                own += len(places) * part.own
        cloud, numbers = Cloud.concatenate(clouds[1:] or clouds), np.concatenate(slots)
        if own == len(cloud):
            return cloud, numbers
        kept = _is_first_of_its_place(cloud.xyz)
        kept[:own] = True  # own parts come first
        return cloud[kept], numbers[kept]

    def window(self, box: Box) -> Window:
        cloud, slots = self.read(box)
        return Window(Scene(cloud, self.grid_size, whole=self), slots)

    def _add_floors(self, part: Part) -> None:
        keys, starts, ends = part.index()
        blocks = np.repeat(self.keys.searchsorted(keys).astype(np.int32), ends - starts)
        xyz = part.read().xyz[: len(blocks)]
        _, pixels = locate(xyz, None, self.pixel_size)
        with self._lock:
            lower_floors(xyz, blocks, pixels, self.floors)


def _merged(parts: Iterable[Part]) -> tuple[np.ndarray, np.ndarray]:
    """The keys of all the parts' blocks, and the points in each."""
    pending = [np.empty((2, 0), np.int64)]

    def merge() -> np.ndarray:
        keys, counts = np.hstack(pending)
        distinct, which = group(keys, len(keys))
        return np.stack([distinct, np.bincount(which, counts, len(distinct)).astype(np.int64)])

    for part in parts:
        keys, starts, ends = part.index()
        pending.append(np.stack([keys, ends - starts]))
        if sum(table.size for table in pending) > 2 * pending[0].size + 1_000_000:
            pending = [merge()]
    keys, counts = merge()
    return keys, counts


def _is_first_of_its_place(xyz: np.ndarray) -> np.ndarray:
    # The odd offset keeps points on a lattice of millimetres, or tenths, away from the rounding.
    x, y, z = (
        np.floor(xyz.T / _SAME_PLACE + 0.537).astype(np.int64).view(np.uint64) * _HASH[:, None]
    )
    first = np.zeros(len(xyz), np.bool_)
    first[np.unique(x + y + z, return_index=True)[1]] = True
    return first
