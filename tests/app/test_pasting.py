from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from pcseg.core.cloud import Cloud
from pcseg.training.augment import augment
from pcseg.training.batches import _weights
from pcseg.training.crop import Crop
from pcseg.training.pasting.buildings import with_buildings
from pcseg.training.pasting.covers import with_light_roof, with_thicket
from pcseg.training.pasting.earthworks import with_earthworks
from pcseg.training.pasting.halls import with_hall
from pcseg.training.pasting.high_rises import with_high_rises
from pcseg.training.pasting.overpasses import with_overpass
from pcseg.training.pasting.water import with_channel
from pcseg.training.pasting.wires import with_power_line
from pcseg.training.pasting.yards import with_yard

NEW = np.uint64(1 << 20)
ROLES = {
    "other": 1,
    "ground": 2,
    "vegetation": 5,
    "building": 6,
    "water": 9,
    "bridge": 17,
    "noise": 7,
}
SETS = {role: np.uint64(code) for role, code in ROLES.items()}
BITS = {role: np.uint64(1 << n) for n, role in enumerate(ROLES)}
rngs = st.integers(0, 2**32).map(np.random.default_rng)
few = settings(max_examples=15)


@pytest.fixture(scope="module")
def crop(village):
    cloud = replace(village, xyz=village.xyz - np.median(village.xyz, axis=0))
    return Crop(cloud, village.codes.astype(np.uint64), reach=20, density=4)


def points(crop):
    return set(map(tuple, crop.cloud.xyz))


def test_a_hall_hides_what_it_covers_and_changes_nothing_else(crop):
    raised = with_hall(crop, NEW, np.random.default_rng(0))
    roof = raised[raised.allowed == NEW].cloud
    assert 0.02 < len(roof) / len(crop.cloud) < 0.8
    assert (roof.number_of_returns == 1).all()
    assert roof.xyz[:, 2].min() > np.quantile(crop.cloud.xyz[:, 2], 0.1)
    assert points(raised[raised.allowed != NEW]) <= points(crop)


@few
@given(rngs)
def test_only_buildings_become_high_rises(crop, rng):
    raised = with_high_rises(crop, SETS["building"], rng)
    built = crop.allowed == SETS["building"]
    assert points(raised[raised.allowed != SETS["building"]]) == points(crop[~built])
    rises = (raised.cloud.xyz[: len(built)] - crop.cloud.xyz)[built, 2]
    assert ((rises == 0) | ((rises >= 8) & (rises <= 128))).all()


@few
@given(rngs)
def test_an_earthwork_lifts_all_that_stands_on_a_spot_alike(crop, rng):
    both = crop.joined(crop.lifted(np.float64(5)).cloud, crop.allowed)
    low, high = np.split(with_earthworks(both, SETS, rng).cloud.xyz, 2)
    np.testing.assert_allclose(high - low, np.tile([0, 0, 5], (len(low), 1)), atol=1e-3)
    assert set(map(tuple, low[:, :2])) <= set(map(tuple, crop.cloud.xyz[:, :2]))


@pytest.fixture(scope="module")
def field():
    """A bare slope."""
    xy = np.random.default_rng(0).uniform(-60, 60, (30_000, 2))
    cloud = Cloud.from_xyz(np.column_stack([xy, 0.03 * xy[:, 0]]))
    return Crop(cloud, np.full(len(xy), SETS["ground"]), reach=20, density=2)


def above_the_slope(crop, role):
    x, _, z = crop[crop.allowed == SETS[role]].cloud.xyz.T
    return z - 0.03 * x


def test_water_is_level_and_low_and_a_bridge_keeps_the_height_of_the_land(field):
    crops = [with_channel(field, SETS, np.random.default_rng(seed)) for seed in range(30)]
    for crop in crops:
        if len(water := crop[crop.allowed == SETS["water"]].cloud.xyz[:, 2]):
            assert water.std() < 0.11
        assert (abs(above_the_slope(crop, "bridge")) < 3).all()
        assert (above_the_slope(crop, "ground") < 2).all()
    assert all(
        sum((c.allowed == SETS[role]).any() for c in crops) > 5 for role in ("water", "bridge")
    )


@few
@given(rngs, st.sampled_from([with_light_roof, with_thicket]))
def test_a_cover_stands_above_the_ground_which_stays(field, rng, cover):
    covered = cover(replace(field, density=5), SETS, rng)
    np.testing.assert_allclose(above_the_slope(covered, "ground"), 0, atol=1e-9)
    heights = [above_the_slope(covered, role) for role in ("other", "vegetation", "building")]
    assert (np.concatenate(heights) > 0.2).all()


@pytest.mark.parametrize(("density", "has_clamps"), [(1, False), (2, True)])
def test_a_yard_holds_low_things_and_silage_is_anything_but_ground(field, density, has_clamps):
    field = replace(field, density=density)
    yards = [with_yard(field, BITS, np.random.default_rng(seed)) for seed in range(12)]
    allowed = np.concatenate([yard.allowed for yard in yards])
    heights = np.concatenate([yard.cloud.xyz @ [-0.03, 0, 1] for yard in yards])
    no_ground = allowed & BITS["ground"] == 0
    assert heights[~no_ground].max() < 0.31 and heights[no_ground].min() > 0.29
    assert 1.4 < heights.max() < 5
    assert (np.bitwise_count(allowed) == 3).any() == has_clamps


def test_one_can_walk_onto_an_overpass_and_its_deck_is_in_the_air(field):
    decks = 0
    for seed in range(12):
        crop = with_overpass(field, BITS, np.random.default_rng(seed))
        xyz, deck = crop.cloud.xyz, crop.allowed & BITS["bridge"] > 0
        assert (xyz[deck] @ [-0.03, 0, 1] > 0.8).all()
        if (sure := crop.allowed == BITS["bridge"]).any():
            steps, _ = KDTree(xyz[~deck] * [1, 1, 5]).query(xyz[sure] * [1, 1, 5])
            assert steps.min() < 1.5
            decks += 1
    assert decks >= 3


def test_a_roof_that_an_earthwork_bends_teaches_nothing(field):
    roofs = replace(field, allowed=np.full(len(field.cloud), SETS["building"]))
    crops = [with_earthworks(roofs, SETS, np.random.default_rng(seed)) for seed in range(6)]
    for crop in crops:
        xyz = crop[crop.allowed > 0].cloud.xyz
        first, second = KDTree(xyz[:, :2]).query_pairs(0.5, output_type="ndarray").T
        assert (abs(xyz[first, 2] - xyz[second, 2]) > 1.6).mean() < 0.001
    assert 0 < np.mean([(crop.allowed == 0).mean() for crop in crops]) < 0.6


def test_pasted_buildings_stand_on_the_ground_and_hide_it(crop):
    plane = replace(crop.moved(crop.cloud.xyz * [1, 1, 0] + [0, 0, 300]), allowed=0 * crop.allowed)
    donor = crop.moved(crop.cloud.xyz - crop.cloud.xyz[crop.allowed == 6][0])
    pasted = with_buildings(plane, donor, np.uint64(6), np.random.default_rng(0))
    heights = pasted.cloud.xyz[pasted.allowed == 6, 2] - 300
    assert 1.5 < heights.min() < heights.max() < 25
    assert (pasted.allowed == 0).sum() < len(plane.cloud) - len(heights) / 2


@few
@given(rngs)
def test_wires_hang_in_the_air_and_hide_nothing(crop, rng):
    flat = crop.moved(crop.cloud.xyz * [1, 1, 0])
    strung = with_power_line(flat, lambda codes: codes.astype(np.uint64), NEW, rng)
    assert (strung.cloud.xyz[strung.allowed == 14, 2] > 1).all()
    np.testing.assert_array_equal(strung.cloud.xyz[: len(flat.cloud)], flat.cloud.xyz)


@few
@given(rngs, st.sampled_from([0, 1, 3, 10**6]))
def test_augmenting_keeps_labels_with_their_points(crop, rng, count):
    changed = augment(crop[np.arange(len(crop.cloud))[:count]], SETS | {"noise": NEW}, 0.5, rng)
    assert np.isfinite(changed.cloud.xyz).all()
    assert ((changed.allowed == changed.cloud.codes) | (changed.allowed == NEW)).all()


def test_only_points_that_must_be_rare_weigh_more():
    allowed = np.repeat([[True, False], [False, True], [True, True]], [995, 4, 1], axis=0)
    np.testing.assert_allclose(_weights(allowed), np.repeat([1, 2, 1], [995, 4, 1]), rtol=1e-5)
