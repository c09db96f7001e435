import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pcseg.core.cloud import Cloud
from pcseg.core.spill import Spill
from pcseg.scene import screening
from pcseg.scene.blocks import Box
from pcseg.scene.part import Part
from pcseg.scene.screening import LONELY, store_cloud, store_parts

SIDE = 72


def land(rng, density=10):
    x, y = rng.uniform(0, SIDE, (2, int(density * SIDE**2)))
    return np.column_stack([x, y, 200 + 0.2 * x + np.sin(y / 15) + rng.normal(0, 0.03, len(x))])


def some(rng, xyz, count, lift):
    return xyz[rng.choice(len(xyz), count)] + np.outer(lift + np.zeros(count), [0, 0, 1])


def screen(*pieces):
    """The store, and why each piece's points are set aside."""
    with Spill() as spill:
        part = Part.of(Cloud.from_xyz(np.vstack(pieces)), None, 0.75, spill)
        store = store_parts([part], 0.75, spill, threads=1, without_noise=True)
        reasons = store.aside()[part.rows().argsort()]
    return store, *np.split(reasons, np.cumsum([len(piece) for piece in pieces])[:-1])


NOISE = {
    "no data": (7, lambda rng, xyz: some(rng, xyz, 200, 0) * [1, 1, 0] - [0, 0, 9999]),
    "zeros": (7, lambda rng, xyz: some(rng, xyz, 30, 0) * [1, 1, 0]),
    "multipath": (
        7,
        lambda rng, xyz: some(rng, xyz, len(xyz) // 100, -rng.uniform(3, 30, len(xyz) // 100)),
    ),
    "a clump": (7, lambda rng, xyz: rng.normal([30, 30, 197], 0.3, (60, 3))),
    "a cloud": (18, lambda rng, xyz: rng.normal([36, 36, 330], [8, 8, 3], (4000, 3))),
    "birds": (18, lambda rng, xyz: some(rng, xyz, 3, 90)),
}


@pytest.mark.parametrize("kind", NOISE)
@settings(max_examples=4)
@given(st.integers(0, 2**32), st.sampled_from([2, 30]))
def test_noise_is_found_and_leaves_the_floors_as_they_were(kind, seed, density):
    rng, (code, make) = np.random.default_rng(seed), NOISE[kind]
    xyz = land(rng, density)
    store, real, noise = screen(xyz, make(rng, xyz))
    assert not real.any() and (noise == code).mean() > 0.85
    clean, _ = screen(xyz)
    assert (store.floors[np.isin(store.keys, clean.keys)] == clean.floors).mean() > 0.98


def wires(rng, xyz):
    along = rng.uniform(0, SIDE, 400)
    return np.column_stack([along, 30 + rng.integers(3, size=400) * 4, 290 + 0.05 * along])


def jib(rng, xyz):
    return rng.uniform([10, 35, 270], [60, 36.5, 272], (600, 3))


def tower_block(rng, xyz):
    xyz[(abs(xyz[:, :2] - 36) < 7).all(axis=1), 2] = 300
    return xyz[:0]


def pit(rng, xyz):
    xyz[np.hypot(*(xyz[:, :2] - 36).T) < 2, 2] -= 12
    return xyz[:0]


def cliff(rng, xyz):
    xyz[xyz[:, 0] < 38, 2] -= 90
    return xyz[:0]


def closed_forest(rng, xyz):
    crowns = rng.random(len(xyz)) > 0.01
    xyz[crowns, 2] += 28 + 3 * np.sin(xyz[crowns, 0] / 2) - rng.exponential(1.5, crowns.sum())
    return xyz[:0]


@pytest.mark.parametrize("change", [wires, jib, tower_block, pit, cliff, closed_forest])
def test_real_things_are_no_noise(change):
    xyz = land(rng := np.random.default_rng(0))
    added = change(rng, xyz)
    assert not np.concatenate(screen(xyz, added)[1:]).any()


def test_a_point_with_none_around_it_is_left_out():
    rng = np.random.default_rng(0)
    store, near, far = screen(land(rng, 0.2), rng.uniform(500, 30_000, (200, 3)))
    assert not near.any() and (far == LONELY).all()
    assert store.near_own().counts.sum() == len(near)


def test_a_crowded_block_is_thinned_to_points_that_stand_in_for_close_ones(monkeypatch):
    monkeypatch.setattr(screening, "MOST_BLOCK_POINTS", 5000)
    rng = np.random.default_rng(0)
    clouds = [Cloud.from_xyz(rng.uniform(1, [11, 11, 1.01], (20_000, 3))) for _ in range(2)]
    with Spill() as spill:
        parts = [Part.of(cloud, None, 0.75, spill) for cloud in clouds]
        store = store_parts(parts, 0.75, spill)
        xyz = np.vstack([part.read().xyz for part in parts])
        seen = store.window(Box(0, 0, 1, 1)).slots
        slots, originals = np.hstack([pairs() for pairs in store.repeats])
        shuffled = Cloud.from_xyz(rng.permutation(xyz))
        again = store_cloud(shuffled, 0.75).window(Box(0, 0, 1, 1)).scene.cloud.xyz
    assert set(map(tuple, again)) == set(map(tuple, xyz[seen]))
    assert 2000 < len(seen) <= 5000
    assert sorted([*seen, *slots]) == list(range(len(xyz))) and np.isin(originals, seen).all()
    assert abs(xyz[slots] - xyz[originals]).max() < 0.3
