import numpy as np
import pytest
from scipy import ndimage

from pcseg.core.cloud import Cloud
from pcseg.model.features import FEATURES
from pcseg.runtime.loading import read_model
from pcseg.scene import terrain, walls
from pcseg.scene.blocks import Box
from pcseg.scene.features import point_features
from pcseg.scene.ground import Ground
from pcseg.scene.scene import Scene
from pcseg.scene.screening import store_cloud
from pcseg.scene.tiling import tiles
from pcseg.synthetic import generate_scene


def surfaces(floor):
    return terrain.surfaces(floor.astype(np.float32), 1.0, np.s_[:, :])


def test_openings_match_scipy():
    floor = np.random.default_rng(0).random((72, 96), np.float32) / 2
    for opened, window in zip(surfaces(floor)[1:-1], (5, 11, 25), strict=True):
        np.testing.assert_array_equal(opened, ndimage.grey_opening(floor, window, mode="nearest"))


@pytest.mark.parametrize("side", [6, 20, 60, 150])
def test_a_roof_stands_above_the_terrain(side):
    floor, roof = np.zeros((256, 256)), np.s_[45 : 45 + side, 50 : 50 + side]
    floor[roof] = 8
    np.testing.assert_array_equal(surfaces(floor)[-1], 0)


def test_a_steep_hill_is_terrain_up_to_the_edge_of_the_data():
    x, y = np.mgrid[:200, :200]
    floor = 0.3 * x + 8 * np.sin(y / 25)
    np.testing.assert_allclose(surfaces(floor)[-1], floor, atol=1e-4)


def test_low_strays_do_not_pull_the_terrain_down():
    floor = np.zeros((96, 96))
    floor[5::11, 5::11] = -20
    np.testing.assert_array_equal(surfaces(floor), 0)


def test_a_cluster_of_low_strays_spoils_only_its_own_pixels():
    floor = np.zeros((96, 96))
    floor[[40, 42, 45, 47], [50, 55, 51, 48]] = -100
    assert (surfaces(floor)[-1] < 0).mean() < 0.01


def test_features_do_not_depend_on_the_tile():
    scene = Scene(generate_scene(24, size=380, density=0.5), 0.5)
    card = read_model(None).card.model_copy(update={"features": list(FEATURES), "grid_size": 0.5})
    results = np.empty((2, len(scene.cloud), card.feature_columns))
    for result, tile_size in zip(results, (None, 64), strict=True):
        for box in tiles(scene, tile_size):
            rows = scene.rows_in(scene.blocks_in(box))
            result[rows] = point_features(scene, box, rows, card)
    np.testing.assert_array_equal(*results)


def test_relief_tells_grass_from_the_slope_that_it_stands_on():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 24, (2, 40_000))
    grass = 0.1 * (rng.random(len(x)) < 0.3)
    scene = Scene(Cloud.from_xyz(np.column_stack([x, y, 0.4 * x - 0.2 * y + grass])), 0.75)
    card, box = read_model(None).card.model_copy(update={"features": ["relief"]}), Box(0, 0, 2, 2)
    rows = scene.rows_in(scene.blocks_in(box))
    above = point_features(scene, box, rows, card)[:, 0]
    inner = (abs(scene.cloud.xyz[rows, :2] - 12) < 9).all(axis=1)
    assert np.median(abs(0.15 * above / (2 - above) - grass[rows])[inner]) < 0.03


def test_a_roof_is_reached_by_walls_and_a_terrace_is_not():
    floor = np.zeros((240, 240), np.float32)
    floor[60:100, 60:180] = floor[140:180, 60:180] = 6
    floor[140:180, :60] = np.linspace(0, 6, 60)  # a ramp
    least, _, median = np.moveaxis(walls.climbs(floor, 1, np.s_[0:240, 0:240]), -1, 0)
    expected = np.zeros((120, 120))
    expected[30:50, 30:90] = 6
    np.testing.assert_array_equal(least[25:], expected[25:])
    assert (median[72:88, 50:88] == 6).all()


def height_above_ground(cloud, is_ground):
    ground = Ground(store_cloud(cloud, 0.5))
    ground.add(Scene(cloud, 0.5), np.flatnonzero(is_ground))
    ground.fill()
    return ground.heights(cloud.xyz)


def test_height_above_ground_follows_a_slope_under_a_roof():
    x, y = np.random.default_rng(0).uniform(0, 100, (2, 100_000))
    height = 7.0 * ((abs(x - 50) < 20) & (abs(y - 40) < 25))
    cloud = Cloud.from_xyz(np.stack([x + 6e5, y - 3e6, 900 + 0.4 * x - 0.2 * y + height], axis=1))
    error = abs(height_above_ground(cloud, height == 0) - height)
    assert error.mean() < 0.03
    assert np.quantile(error, 0.999) < 0.3


def test_height_is_unknown_without_ground():
    assert np.isnan(height_above_ground(Cloud.from_xyz(np.ones((3, 3))), np.zeros(3, bool))).all()
