"""A cloud that lies on its side is refused, and one that is only tall is not."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.ndimage import gaussian_filter, map_coordinates

import pcseg
from pcseg.prediction.domain import remarks
from pcseg.prediction.sideways import side_of
from pcseg.synthetic import generate_scene
from scans import codes_in, write_las, write_ply

COUNT = 20_000


def tipped(xyz, axis):
    """Turned a quarter, so that what was up points along this axis."""
    x, y, z = xyz.T
    return np.column_stack((x, z, -y) if axis == "y" else (z, y, -x))


@pytest.mark.parametrize("axis", ["x", "y"])
def test_a_file_on_its_side_is_refused_then_labelled_as_if_upright(cli, refused, village, axis):
    write_las(Path("upright.las"), village, scales=1 / 1024)
    source = write_las(Path("side.las"), village, xyz=tipped(village.xyz, axis), scales=1 / 1024)
    message = refused("predict", source)
    assert "side.las" in message and f"--up {axis}" in message
    cli("predict", "upright.las")
    cli("predict", source, "--up", axis)
    output = Path("side.classified.las")
    assert np.array_equal(codes_in(output), codes_in("upright.classified.las"))
    changed = np.frombuffer(source.read_bytes(), "u1") != np.frombuffer(output.read_bytes(), "u1")
    assert changed.sum() == len(village)  # a class each, so the file keeps its axes


def test_arrays_are_turned_too(shipped, village):
    xyz = village.xyz[::2]
    on_side = tipped(xyz, "y")
    with pytest.raises(pcseg.PcsegError, match="--up y"):
        pcseg.predict(on_side, model=shipped)
    turned = pcseg.predict(on_side, model=shipped, reading=pcseg.ReadOptions(up="y"))
    assert np.array_equal(turned.codes, pcseg.predict(xyz, model=shipped).codes)
    assert np.array_equal(on_side, tipped(xyz, "y"))


def test_up_z_or_a_model_for_the_street_settles_it(shipped, village):
    cloud = pcseg.Cloud.from_xyz(tipped(village.xyz, "y"))
    street = shipped.card.model_copy(update={"grid_size": 0.1})
    for card, up in (shipped.card, "z"), (street, None):
        assert not any("--up" in remark for remark in remarks(cloud, len(cloud), card, up))


def test_info_measures_the_turned_cloud(cli):
    write_ply(Path("a.ply"), np.array([[0, 0, 0], [30, 5, 20.0]]))
    assert "30.0 x 20.0 x 5.0 m" in cli("info", "a.ply", "--up", "Y").out


@pytest.mark.parametrize("seed", range(4))
def test_generated_land_is_noticed_only_on_its_side(seed):
    cloud = generate_scene(seed, size=120, density=1.5)
    assert side_of(cloud.xyz) is None
    assert side_of(tipped(cloud.xyz, "y")).axis == "y"


def cliff(rng):
    along, z = rng.random((2, COUNT)) * rng.uniform(30, 250, (2, 1))
    rock = sum(gaussian_filter(rng.normal(size=(256, 256)), s) * s * s for s in (2, 6, 18))
    depth = map_coordinates(rock / rock.std(), [along, z], order=1) * rng.choice([0, 0.5, 2, 8])
    depth += z * rng.choice([0, 0.02, 0.3]) + z // 15 * rng.choice([0, 0, 5])  # a lean; benches
    depth += rng.normal(0, rng.choice([0.02, 1]), COUNT)
    for edge, way in (0, -1), (z.max(), 1):  # the foot and the brow
        flat = (rng.random(COUNT) < 0.1) & (rng.random() < 0.5)
        depth[flat] = np.median(depth[abs(z - edge) < 3]) + way * rng.uniform(0, 20, flat.sum())
        z[flat] = edge
    return np.column_stack([along, depth, z])


def corridor_up_a_hill(rng):
    along, across = rng.random((2, COUNT)) * [[600], [rng.uniform(3, 40)]]
    trees = rng.uniform(0, 35, COUNT) * (np.sin(along / 9) * np.sin(across / 4) > 0)
    return np.column_stack([along, across, along * rng.uniform(0, 0.6) + trees])


def street_between_towers(rng):
    along, across, z = rng.random((3, COUNT)) * [[200], [16], [50]]
    wall = rng.random(COUNT) < 0.75
    across[wall], z[~wall] = 16 * (rng.random(wall.sum()) < 0.5), 0
    return np.column_stack([along, across, z])


def tiny_tile(rng):
    return rng.random((COUNT, 3)) * [rng.uniform(2, 40), rng.uniform(2, 10), 45]


@pytest.mark.parametrize("scene", [cliff, corridor_up_a_hill, street_between_towers, tiny_tile])
@settings(max_examples=30)
@given(seed=st.integers(0, 2**32), noise=st.sampled_from([0, 0.01, 0.05]))
def test_tall_scans_are_not_refused(scene, seed, noise):
    xyz = scene(rng := np.random.default_rng(seed))
    strays = rng.random(COUNT) < noise
    xyz[strays] += rng.normal(size=(strays.sum(), 3)) * rng.choice([0, 5, 500], 3)
    side = side_of(xyz[:, rng.choice([[0, 1, 2], [1, 0, 2]])])
    assert not (side and side.plainly)


@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_far_noise_does_not_tip_a_village(village, share):
    rng, xyz = np.random.default_rng(0), village.xyz.copy()
    strays = rng.random(len(xyz)) < share
    xyz[strays, 2] += rng.uniform(-100, 800, strays.sum())
    side = side_of(xyz)
    assert not (side and side.plainly)


@given(arrays(float, st.tuples(st.integers(0, 60), st.just(3)), elements=st.floats(-1e9, 1e9)))
def test_a_few_points_say_nothing(xyz):
    side = side_of(xyz)
    assert not (side and side.plainly)
