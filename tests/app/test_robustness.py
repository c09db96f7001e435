"""Faults that users of other tools report. Those that need a trained model are in test_train."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pyproj
import pytest

import pcseg
from pcseg.io import open_scan
from pcseg.scene.scene import Scene
from pcseg.scene.tiling import tiles
from scans import codes_in, write_las

UTM = np.array([500_000, 5_600_000, 0])
US_FOOT = 1200 / 3937


@pytest.fixture(scope="module", params=["generated", "real"])
def survey(request, village):
    if request.param == "generated":
        return replace(village, xyz=village.xyz + UTM)
    folder = request.getfixturevalue("data") / "validation/fr_st_barth"
    with open_scan(next(folder.glob("*.laz"))) as scan:
        return scan.read()


@pytest.fixture(scope="module")
def predict(tmp_path_factory, shipped):
    """Save a cloud in some way, and read the labels that the output file holds."""
    path = tmp_path_factory.mktemp("robustness") / "scan.las"

    def run(cloud, options=pcseg.Options(), **saving):  # noqa: B008
        write_las(path, cloud, **saving)
        return codes_in(pcseg.predict(path, model=shipped, overwrite=True, options=options).output)

    return run


@pytest.fixture(scope="module")
def clean(survey, predict):
    return predict(survey)


def plus(cloud, xyz):
    return pcseg.Cloud.concatenate([cloud, pcseg.Cloud.from_xyz(np.array(xyz))])


def test_seams_do_not_show(survey, predict, clean, shipped):
    assert (predict(survey, pcseg.Options(tile_size=60)) == clean).mean() >= 0.998
    agrees = predict(survey, pcseg.Options(tile_size=32)) == clean
    to_seam = np.empty(len(survey))
    scene = Scene(survey, shipped.card.grid_size)
    for box in tiles(scene, 32):
        rows = scene.rows_in(scene.blocks_in(box))
        edges = np.multiply(box, scene.block_size)
        to_seam[rows] = abs(np.tile(survey.xyz[rows, :2], 2) - edges).min(axis=1)
    assert agrees.mean() > 0.995
    assert agrees[to_seam < 2].mean() > agrees[to_seam >= 2].mean() - 0.003
    assert agrees[(to_seam < 2) & (clean == 6)].mean() > 0.99


@pytest.mark.parametrize(
    ("units", "shift", "saving", "least"),
    [
        (1, 0, {"scales": 0.01}, 0.9999),
        (1, [6e6, -6e6, 840], {}, 0.999),
        (US_FOOT, 0, {"crs": 2263}, 0.99),
        ([1, 1, US_FOOT], 0, {"crs": "EPSG:32618+6360"}, 0.99),
    ],
    ids=["another scale", "moved by whole cells", "feet", "mixed units"],
)
def test_the_same_scene_saved_otherwise(survey, predict, clean, units, shift, saving, least):
    assert (predict(survey, xyz=(survey.xyz + shift) / units, **saving) == clean).mean() >= least


@pytest.mark.parametrize("crs", [32631, 4326, 3857], ids=["moved", "degrees", "web mercator"])
def test_the_same_scene_on_another_grid(survey, predict, clean, crs):
    x, y, z = (survey.xyz - survey.xyz.min(axis=0) + UTM + [3.3, 5.17, 0.21]).T
    xyz = np.stack([*pyproj.Transformer.from_crs(32631, crs, always_xy=True).transform(x, y), z], 1)
    labels = predict(survey, xyz=xyz, crs=crs, scales=[1e-8, 1e-8, 1e-3] if crs == 4326 else 1e-3)
    assert (labels == clean).mean() >= 0.95
    assert (labels == survey.codes).mean() > (clean == survey.codes).mean() - 0.015


def test_a_rerun_and_a_shuffle(survey, predict, clean):
    np.testing.assert_array_equal(predict(survey, pcseg.Options(threads=1)), clean)
    order = np.random.default_rng(0).permutation(len(survey))
    assert (predict(survey[order]) == clean[order]).mean() >= 0.999


def test_another_batch_size(village, predict, monkeypatch):
    together = predict(village, pcseg.Options(tile_size=32))
    monkeypatch.setattr("pcseg.scene.tiling.BATCH_POINTS", 1)
    np.testing.assert_array_equal(predict(village, pcseg.Options(tile_size=32)), together)


def test_an_island_and_points_on_the_far_edges(village, predict):
    labels = predict(plus(village, [*(village.xyz[:200] + 500), [96, 96, 50], [0, 96, 50]]))
    assert labels.all()


@pytest.mark.parametrize("count", [0, 1, 2, 500])
def test_a_few_points(village, predict, count):
    labels = predict(village[:count])
    assert len(labels) == count
    assert set(labels) <= {1, 2, 3, 4, 5, 6, 7, 14, 18}


@pytest.mark.parametrize(("count", "side"), [(5_000, 0), (1_000_000, 1)])
def test_crowded_points(shipped, count, side):
    xyz = np.random.default_rng(0).random((count, 3)) * side
    tracemalloc.start()
    result = pcseg.predict(xyz, model=shipped, options=pcseg.Options(extras=["confidence"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.codes.all()
    assert (result.fields["confidence"] > 0).all()
    assert peak < 400e6


def test_strays(survey, predict, clean):
    rng = np.random.default_rng(0)
    high, low = survey.xyz[rng.integers(len(survey), size=(2, 20))]
    high[:, 2] += 800
    low[:, 2] -= 100
    labels = predict(plus(survey, [*high, *low, survey.xyz[0] + [1e6, 0, 0]]))
    assert labels.all()
    assert (labels[: len(survey)] == clean).mean() >= 0.995


def test_noise_and_withheld_points_keep_their_class_and_stay_out_of_the_context(village, predict):
    noisy = plus(village, village.xyz[::3] - [0, 0, 1])
    codes = np.append(np.zeros(len(village), int), np.resize([7, 18, 1], len(noisy) - len(village)))
    labels = predict(noisy, codes=codes, withheld=codes == 1)
    np.testing.assert_array_equal(labels, [*predict(village), *codes[len(village) :]])


def test_codes_that_the_model_lacks_are_kept(village, predict):
    codes = np.resize([0, 1, 6, 10, 12, 40], len(village))
    expected = np.where(codes >= 10, codes, predict(village))
    np.testing.assert_array_equal(predict(village, codes=codes), expected)


@pytest.mark.parametrize("brightest", [0, 255, 65535])
def test_colour_and_intensity_of_any_depth(village, predict, brightest):
    values = np.random.default_rng(0).integers(brightest + 1, size=len(village))
    fields = dict.fromkeys(["red", "green", "blue", "intensity"], values)
    np.testing.assert_array_equal(predict(village, point_format=7, **fields), predict(village))


def test_returns_that_say_nothing_are_like_none(village, predict):
    single = predict(village, return_number=1, number_of_returns=1)
    np.testing.assert_array_equal(predict(village, return_number=0, number_of_returns=0), single)
    assert (single == village.codes).mean() > 0.85
