from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcseg.core import spill
from pcseg.core.cloud import Cloud
from pcseg.scene.blocks import GRID_OFFSET, Box
from pcseg.scene.part import Part
from pcseg.scene.scene import Scene
from pcseg.scene.screening import store_parts

seeds = st.integers(0, 2**32)


@pytest.fixture(autouse=True, scope="module")
def little_memory():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spill, "RAM_BYTES", 500)
        yield


def random_cloud(rng, count):
    cloud = Cloud.from_xyz(rng.uniform(-40, 40, (count, 3)).round(2))
    return replace(cloud, fields={"number": np.arange(count)})


@given(seeds, st.lists(st.integers(0, 200), min_size=1, max_size=5))
def test_a_box_holds_the_points_that_brute_force_finds(seed, sizes):
    rng = np.random.default_rng(seed)
    cloud, corner = random_cloud(rng, sum(sizes)), rng.integers(-6, 5, 2)
    usable, box = rng.random(len(cloud)) < 0.9, Box(*corner, *corner + rng.integers(1, 7, 2))
    with spill.Spill() as disk:
        runs = np.split(np.arange(len(cloud)), np.cumsum(sizes)[:-1])
        store = store_parts([Part.of(cloud[r], usable[r], 0.5, disk) for r in runs], 0.5, disk)
        found, slots = store.read(box)
        in_slots = np.concatenate([p.rows() + s for p, s in store.first_slots.items()])
        np.testing.assert_array_equal(store.floors, Scene(cloud, 0.5, usable).floors)
    blocks = np.floor((cloud.xyz[:, :2] - GRID_OFFSET) / 8)
    expected = np.flatnonzero(usable & ((blocks >= box[:2]) & (blocks < box[2:])).all(axis=1))
    np.testing.assert_array_equal(np.sort(found.fields["number"]), expected)
    np.testing.assert_array_equal(found.xyz, cloud.xyz[in_slots[slots]])


def test_context_that_repeats_a_point_counts_once():
    cloud = random_cloud(np.random.default_rng(0), 300)
    cloud.xyz[1] = cloud.xyz[0]  # a file's own twins both need a label
    again = replace(cloud, xyz=cloud.xyz + 1e-9)
    with spill.Spill() as disk:
        pieces = cloud[:100], again[:200], cloud[150:]
        own, *context = (Part.of(c, None, 0.5, disk, source=n) for n, c in enumerate(pieces))
        store = store_parts([own], 0.5, disk, context=context)
        found, _ = store.read(Box(-9, -9, 9, 9))
    np.testing.assert_array_equal(np.sort(found.fields["number"]), np.arange(300))


@given(st.lists(st.integers(0, 90), min_size=1, max_size=6), st.slices(300))
def test_joined_arrays_slice_like_one(sizes, span):
    whole, span = np.arange(sum(sizes)), slice(*sorted(span.indices(sum(sizes))[:2]))
    span = slice(max(span.start, 0), max(span.stop, 0))
    with spill.Spill() as disk:
        joined = spill.Joined(map(disk.put, np.split(whole, np.cumsum(sizes)[:-1])))
        np.testing.assert_array_equal(joined[span], whole[span])


def test_what_is_written_to_one_view_shows_in_the_next():
    with spill.Spill() as disk:
        first, second = (disk.full((1500, 999), value, np.float32) for value in (1, 2))
        first()[-1] = 5
        assert (first().sum(dtype=float), second().sum(dtype=float)) == (1504 * 999, 3000 * 999)
