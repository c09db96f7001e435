"""A scene of any size and in any order, from which any rectangle can be read.

Each part of the input is sorted by block on its own and spilled. A rectangle is then a few runs
of each part, and results find their way back to the file's order one part at a time.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Self

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.core.parallel import map_ahead
from pcseg.core.spill import Spill, Spilled
from pcseg.scene.blocks import PIXELS_PER_BLOCK, Blocks, Box
from pcseg.scene.grouping import first_at_same_place, group
from pcseg.scene.noise import gross_noise
from pcseg.scene.part import Part
from pcseg.scene.scene import Scene, lower_floors
from pcseg.scene.tiling import tiles

Thin = Callable[[np.ndarray], np.ndarray]  # takes some rows out

REPEAT = 255  # as a reason to be set aside: another file has the same point


@dataclass(frozen=True)
class Window:
    scene: Scene
    slots: np.ndarray  # each point's number in the store


class Store(Blocks):
    """Its parts are numbered through, in slots. Only the table of blocks stays in memory.

    The `context` is of other files, whose labels are not wanted. A point that a second file
    repeats is set aside, so that no window holds it. With `without_noise`, so is gross noise.
    """

    def __init__(
        self,
        parts: Iterable[Part],
        grid_size: float,
        spill: Spill,
        threads: int | None = None,
        *,
        context: Iterable[Part] = (),
        without_noise: bool = False,
    ) -> None:
        self.own_parts, self.spill = list(parts), spill
        self.parts = [*self.own_parts, *context]
        files = [_merged(map(_table, run)) for _, run in groupby(self.parts, lambda p: p.source)]
        keys, counts = _merged(files)
        super().__init__(keys, counts, grid_size)
        *firsts, self.slots = accumulate((part.count for part in self.parts), initial=0)
        self.first_slots = dict(zip(self.parts, firsts, strict=True))
        self.has_returns = any(part.has_returns for part in self.parts)
        self.sample = Cloud.concatenate([part.sample for part in self.own_parts])
        self.aside = spill.full((self.slots,), 0, np.uint8)  # why, or 0
        self._floors = self.new_raster()

        _, holders = _merged(np.stack([keys, np.ones_like(keys)]) for keys, _ in files)
        shared = self.only(holders > 1)
        # Pairs of a repeat's slot and its original's.
        self.repeats = list(
            map_ahead(lambda box: self._set_repeats_aside(shared, box), tiles(shared), threads)
        )
        found = map_ahead(lambda box: self._screen(box, without_noise), tiles(self), threads)
        # Only now, or a tile would find other noise after its neighbour's turn than before it.
        for slots, kinds in [(spill.put(slots), spill.put(kinds)) for slots, kinds in found]:
            self.aside()[slots()] = kinds()

    @classmethod
    def of(cls, cloud: Cloud, grid_size: float) -> Self:
        spill = Spill()
        return cls([Part.of(cloud, None, grid_size, spill)], grid_size, spill, threads=1)

    @property
    def floors(self) -> np.ndarray:
        return self._floors()

    def near_own(self, reach: int = 0) -> Blocks:
        """The blocks within `reach` blocks of the bounds of a part that is not context."""
        near = np.zeros(len(self.keys), np.bool_)
        for part in self.own_parts:
            near[self.blocks_in(part.box.grown(reach))] = True
        return self.only(near)

    def new_raster(self, side: int = PIXELS_PER_BLOCK) -> Spilled:
        """A square of empty pixels for each block."""
        return self.spill.full((len(self.keys), side**2), np.inf, np.float32)

    def read(
        self, box: Box, thin: Thin | None = None, keys: np.ndarray | None = None
    ) -> tuple[Cloud, np.ndarray]:
        """The points in the box, or in its blocks of these `keys`, and their slots."""
        clouds, slots, aside = [self.sample[:0]], [np.empty(0, np.int64)], self.aside()
        for part, first in self.first_slots.items():
            if part.box.meets(box) and len(places := part.places_in(box, keys)):
                places = thin(places) if thin else places
                if (reasons := aside[first:].take(places)).any():
                    places = places[reasons == 0]
                clouds.append(part.read()[places])
                slots.append(places + first)
        return Cloud.concatenate(clouds[1:] or clouds), np.concatenate(slots)

    def window(self, box: Box, keys: np.ndarray | None = None) -> Window:
        cloud, slots = self.read(box, keys=keys)
        return Window(Scene(cloud, self.grid_size, whole=self), slots)

    def _set_repeats_aside(self, shared: Blocks, box: Box) -> Spilled:
        cloud, slots = self.read(box, keys=shared.keys[shared.blocks_in(box)])
        numbers = {part.source: number for number, part in enumerate(self.parts)}
        parts = np.searchsorted(list(self.first_slots.values()), slots, side="right") - 1
        files = np.array([numbers[part.source] for part in self.parts])[parts]
        originals = first_at_same_place(cloud.xyz)
        rows = np.flatnonzero(files[originals] != files)  # a file's own twins both count
        self.aside()[slots[rows]] = REPEAT
        return self.spill.put(np.stack([slots[rows], slots[originals[rows]]]))

    def _screen(self, box: Box, without_noise: bool) -> tuple[np.ndarray, np.ndarray]:
        """Fill the box's floors, and give the slots and the codes of its noise."""
        window = self.window(box.grown(without_noise))
        scene, codes = window.scene, np.zeros(len(window.slots), np.uint8)
        if without_noise:
            codes = gross_noise(scene, box)
        floors = np.full((len(scene.keys), PIXELS_PER_BLOCK**2), np.inf, np.float32)
        blocks = np.where(codes, np.int32(-1), scene.block_of_point)
        lower_floors(scene.cloud.xyz, blocks, scene.pixel_of_point, floors)
        inside = scene.blocks_in(box)
        self.floors[self.keys.searchsorted(scene.keys[inside])] = floors[inside]
        rows = np.flatnonzero(codes)
        return window.slots[rows], codes[rows]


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
