"""A scene of any size and in any order, from which any rectangle can be read.

Each part of the input is sorted by block on its own and spilled. A rectangle is then a few runs
of each part, and results find their way back to the file's order one part at a time.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate, groupby

import numpy as np
from numpy.typing import DTypeLike

from pcseg.core.cloud import Cloud
from pcseg.core.spill import Spill, Spilled
from pcseg.scene.blocks import PIXELS_PER_BLOCK, Blocks, Box
from pcseg.scene.grouping import group
from pcseg.scene.part import Part
from pcseg.scene.runs import expand_runs, take_runs, without
from pcseg.scene.scene import Places, Scene

Thin = Callable[[np.ndarray], np.ndarray]  # takes some rows out


@dataclass(frozen=True)
class Window:
    scene: Scene
    slots: np.ndarray  # each point's number in the store


class Store(Blocks):
    """Its parts are numbered through, in slots. Only the table of blocks stays in memory.

    The `context` is of other files, whose labels are not wanted. `store_parts` makes one.
    """

    def __init__(
        self, parts: Iterable[Part], context: Iterable[Part], grid_size: float, spill: Spill
    ) -> None:
        self.own_parts, self.spill = list(parts), spill
        self.parts = [*self.own_parts, *context]
        files = [_merged(map(_table, run)) for _, run in groupby(self.parts, lambda p: p.source)]
        keys, counts = _merged(files)
        super().__init__(keys, counts, grid_size)
        _, self.files_per_block = _merged(np.stack([keys, np.ones_like(keys)]) for keys, _ in files)
        *firsts, self.slots = accumulate((part.count for part in self.parts), initial=0)
        self.first_slots = dict(zip(self.parts, firsts, strict=True))
        self.has_returns = any(part.has_returns for part in self.parts)
        self.sample = Cloud.concatenate([part.sample for part in self.own_parts])
        self._floors = self.new_raster()
        self.in_use = np.ones(len(keys), np.bool_)  # of each block
        self.aside = spill.full((self.slots,), 0, np.uint8)  # why no window holds a point, or 0
        self.repeats: list[Spilled] = []  # the slots of such points, and of those that stand in

    @property
    def floors(self) -> np.ndarray:
        return self._floors()

    def near_own(self, reach: int = 0) -> Blocks:
        """The blocks within `reach` blocks of the bounds of a part that is not context."""
        near = np.zeros(len(self.keys), np.bool_)
        for part in self.own_parts:
            near[self.blocks_in(part.box.grown(reach))] = True
        return self.only(near & self.in_use)

    def new_raster(
        self, side: int = PIXELS_PER_BLOCK, empty: float = np.inf, dtype: DTypeLike = np.float32
    ) -> Spilled:
        """A square of empty pixels for each block."""
        return self.spill.full((len(self.keys), side**2), empty, dtype)

    def read(self, box: Box, thin: Thin) -> Cloud:
        """Some of the points in the box."""
        clouds = [part.read()[thin(expand_runs(*runs[1:]))] for part, runs in self.runs(box)]
        return Cloud.concatenate(clouds or [self.sample[:0]])

    def window(self, box: Box, keys: np.ndarray | None = None) -> Window:
        """The points in the box, or in its blocks of these `keys`."""
        found = self.runs(box, keys) or [(self.parts[0], np.empty((3, 0), np.int64))]
        cloud = Cloud.concatenate([part.take(*runs[1:]) for part, runs in found])
        pixels = np.concatenate([take_runs(part.pixels(), *runs[1:]) for part, runs in found])
        firsts = [np.array([[0], [1], [1]]) * self.first_slots[part] for part, _ in found]
        run_keys, starts, ends = np.hstack(
            [runs + n for (_, runs), n in zip(found, firsts, strict=True)]
        )
        distinct, blocks = np.unique(run_keys, return_inverse=True)
        places = Places(distinct, blocks.astype(np.int32).repeat(ends - starts), pixels)
        return Window(
            Scene(cloud, self.grid_size, places=places, whole=self), expand_runs(starts, ends)
        )

    def runs(self, box: Box, keys: np.ndarray | None = None) -> list[tuple[Part, np.ndarray]]:
        """The keys, starts and ends of each part's points in the box that are not set aside."""
        aside = self.aside()
        found = (
            (part, without(aside[first:], part.runs_in(box, keys)))
            for part, first in self.first_slots.items()
            if part.box.meets(box)
        )
        return [(part, runs) for part, runs in found if runs.size]


def _table(part: Part) -> np.ndarray:
    keys, starts, ends = part.index()
    return np.stack([keys, ends - starts])


def _merged(tables: Iterable[np.ndarray]) -> np.ndarray:
    """Each table has a row of keys and one of counts. The counts of one key are added."""
    pending = [np.empty((2, 0), np.int64)]

    def merge() -> np.ndarray:
        keys, counts = np.hstack(pending)
        distinct, which = group(keys, len(keys))
        return np.stack([distinct, np.bincount(which, counts, len(distinct)).astype(np.int64)])

    for table in tables:
        pending.append(table)
        if sum(table.size for table in pending) > 2 * pending[0].size + 1_000_000:
            pending = [merge()]
    return merge()
