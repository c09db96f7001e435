from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pytest

import pcseg
from pcseg.io import open_scan
from pcseg.synthetic import generate_scene
from scans import codes_in, write_las


def unlabelled(cloud):
    return replace(cloud, codes=0 * cloud.codes)


def hall(side, density, seed=0):
    rng = np.random.default_rng(seed)
    xy = rng.uniform(-30, side + 30, ((side + 60) ** 2 * density, 2))
    return xy, ((xy > 0) & (xy < side)).all(axis=1), rng.normal(0, 0.03, len(xy))


@pytest.mark.parametrize(("side", "density"), [(40, 15), (80, 15), (150, 8), (150, 1)])
def test_a_wide_flat_roof_is_a_building(shipped, side, density):
    xy, roof, noise = hall(side, density)
    codes = pcseg.predict(np.column_stack([xy, roof * 9 + noise]), model=shipped).codes
    assert (codes == np.where(roof, 6, 2)).mean() > 0.99


def test_a_round_hall_with_a_courtyard_on_a_slope_is_a_building(shipped):
    """No hall of the training is round, or has a courtyard."""
    xy, _, noise = hall(150, 4)
    radius = np.hypot(*(xy - 75).T)
    roof = (radius < 75) & (np.hypot(*(xy - 95).T) > 12)
    z = np.where(roof, 14, 0.05 * xy[:, 0]) + noise
    codes = pcseg.predict(np.column_stack([xy, z]), model=shipped).codes
    assert (codes[roof] == 6).mean() > 0.98
    assert (codes[~roof] == 2).mean() > 0.98


def test_an_embankment_is_ground(shipped):
    xy, _, noise = hall(100, 1)
    z = np.clip(7 - (abs(xy[:, 0] - xy[:, 1]) / 2**0.5 - 6) * 0.65, 0, 7) + noise
    assert (pcseg.predict(np.column_stack([xy, z]), model=shipped).codes == 2).mean() > 0.99


def test_the_floor_of_a_steep_forest_is_ground(shipped, data):
    with open_scan(data / "train/us_hawaii/5QKB020840_se.laz") as scan:
        cloud = scan.read()
    cloud = cloud[(abs(cloud.xyz - np.median(cloud.xyz, axis=0))[:, :2] < 50).all(axis=1)]
    ground = pcseg.predict(unlabelled(cloud), model=shipped).codes == 2
    assert ground[cloud.codes == 2].mean() > 0.95 and ground.mean() < 0.6


def test_wires_are_found(shipped):
    cloud = generate_scene(36, size=90, density=12, power_line=True)
    said, true = pcseg.predict(unlabelled(cloud), model=shipped).codes == 14, cloud.codes == 14
    assert (said & true).sum() / (said | true).sum() > 0.7


def test_only_strays_are_noise(shipped, village):
    ground = np.flatnonzero(village.codes == 2)[::2000]
    strays = [village.xyz[ground] + [0, 0, z] for z in (-25, 150)]
    codes = pcseg.predict(np.vstack([village.xyz, *strays]), model=shipped).codes
    # The scene's corner cuts off a cliff, whose foot is one point 4 m under the rest.
    assert np.isin(codes[: len(village)], [7, 18]).sum() <= 1
    assert (codes[len(village) :] == np.repeat([7, 18], len(ground))).mean() > 0.8


def test_the_bands_of_vegetation_can_be_set(cli, village):
    write_las(Path("a.las"), village)
    cli("predict", "a.las", "--vegetation-heights", "1,6", "--height-above-ground")
    out = laspy.read("a.classified.las")
    plants = np.isin(out.classification, [3, 4, 5])
    expected = 3 + np.digitize(out.height_above_ground[plants], [1, 6])
    np.testing.assert_array_equal(np.array(out.classification)[plants], expected)
    assert set(expected) == {3, 4, 5}


def test_averaged_passes_depend_less_on_the_grid_and_are_as_seamless(cli, village):
    def labels(name, *options):
        cli("predict", name, "-o", "out.las", "--overwrite", *options)
        return codes_in("out.las")

    scan = write_las(Path("a.las"), village)
    turned = write_las(Path("b.las"), village, xyz=village.xyz[:, [1, 0, 2]] + 3.3)
    one, four = labels(scan), labels(scan, "--tta", 4)
    assert (four != labels(turned, "--tta", 4)).sum() < 0.8 * (one != labels(turned)).sum()
    assert (four == labels(scan, "--tta", 4, "--tile-size", 60)).mean() > 0.998


def test_a_room_is_said_to_be_far_from_the_training(cli, village):
    assert "pcseg train" not in cli("predict", write_las(Path("town.las"), village)).err
    room = write_las(Path("room.las"), village, xyz=village.xyz / 15)
    assert "pcseg train" in cli("predict", room).err
