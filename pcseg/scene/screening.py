"""Filling a store, and setting aside the points that no window should hold."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.core.parallel import map_ahead
from pcseg.core.spill import Spill, Spilled
from pcseg.model.features import STEP_REACH
from pcseg.scene.blocks import CELLS_PER_BLOCK, PIXELS_PER_BLOCK, Blocks, Box, in_blocks
from pcseg.scene.grouping import first_at_same_place
from pcseg.scene.noise import gross_noise, is_lonely
from pcseg.scene.part import Part
from pcseg.scene.runs import expand_runs
from pcseg.scene.scene import lower_floors
from pcseg.scene.store import Store
from pcseg.scene.thinning import stand_ins
from pcseg.scene.tiling import tiles

# Reasons to be set aside, besides the codes of noise.
LONELY = 254  # too few points are near to tell what it is
REPEAT = 255  # it gets the label of another point

MOST_BLOCK_POINTS = 256 * CELLS_PER_BLOCK**2  # bounds a tile's memory at any density


def store_parts(
    parts: Iterable[Part],
    grid_size: float,
    spill: Spill,
    threads: int | None = None,
    *,
    context: Iterable[Part] = (),
    without_noise: bool = False,
) -> Store:
    """A store with its floors, in which each place counts once and no block is too crowded."""
    store = Store(parts, context, grid_size, spill)
    for repeats in map_ahead(
        partial(_thin, store), np.flatnonzero(store.counts > MOST_BLOCK_POINTS), threads
    ):
        store.repeats += repeats
    np.minimum(store.counts, MOST_BLOCK_POINTS, out=store.counts)
    shared = store.only(store.files_per_block > 1)
    store.repeats += map_ahead(partial(_drop_repeats, store, shared), tiles(shared), threads)
    if without_noise:
        _drop_lonely_blocks(store)
    boxes = tiles(store.only(store.in_use))
    found = map_ahead(partial(_screen, store, without_noise), boxes, threads)
    # Only now, or a tile would find other noise after its neighbour's turn than before it.
    for slots, codes in list(found):
        store.aside()[slots()] = codes()
    return store


def store_cloud(cloud: Cloud, grid_size: float) -> Store:
    spill = Spill()
    return store_parts([Part.of(cloud, None, grid_size, spill)], grid_size, spill, threads=1)


def _thin(store: Store, block: int) -> list[Spilled]:
    return [_repeating(store, pairs) for pairs in stand_ins(store, block, MOST_BLOCK_POINTS)]


def _drop_repeats(store: Store, shared: Blocks, box: Box) -> Spilled:
    """Buffered tiles hold the same points. A file's own twins both count."""
    window = store.window(box, shared.keys[shared.blocks_in(box)])
    cloud, slots = window.scene.cloud, window.slots
    numbers = {part.source: number for number, part in enumerate(store.parts)}
    parts = np.searchsorted(list(store.first_slots.values()), slots, side="right") - 1
    files = np.array([numbers[part.source] for part in store.parts])[parts]
    originals = first_at_same_place(cloud.xyz)
    rows = np.flatnonzero(files[originals] != files)
    return _repeating(store, np.stack([slots[rows], slots[originals[rows]]]))


def _repeating(store: Store, pairs: np.ndarray) -> Spilled:
    store.aside()[pairs[0]] = REPEAT
    return store.spill.put(pairs)


def _drop_lonely_blocks(store: Store) -> None:
    store.in_use &= ~is_lonely(store)
    if len(keys := store.keys[~store.in_use]):
        for part, first in store.first_slots.items():
            own_keys, starts, ends = part.index()
            lonely = np.isin(own_keys, keys)
            store.aside()[first + expand_runs(starts[lonely], ends[lonely])] = LONELY


def _screen(store: Store, noise: bool, box: Box) -> tuple[Spilled, Spilled]:
    """Fill the box's floors, and give the slots and the codes of its noise."""
    window = store.window(box.grown(in_blocks(STEP_REACH["gross_noise"]) if noise else 0))
    scene = window.scene
    codes = gross_noise(scene, box) if noise else np.zeros(len(window.slots), np.uint8)
    codes[scene.cloud.vouched_for] = 0
    rows, blocks = np.flatnonzero(codes), scene.block_of_point.copy()
    blocks[rows] = -1
    floors = np.full((len(scene.keys), PIXELS_PER_BLOCK**2), np.inf, np.float32)
    lower_floors(scene.cloud.xyz, blocks, scene.pixel_of_point, floors)
    inside = scene.blocks_in(box)
    stored = store.keys.searchsorted(scene.keys[inside])
    store.floors[stored] = floors[inside]
    store.in_use[stored] &= np.isfinite(floors[inside]).any(axis=1)
    return store.spill.put(window.slots[rows]), store.spill.put(codes[rows])
