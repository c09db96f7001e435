"""The checks after the network, on answers that are wrong in known ways."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree

import pcseg
from pcseg.core.progress import SILENT
from pcseg.core.spill import Spill
from pcseg.io import open_points
from pcseg.prediction.checks import settle
from pcseg.prediction.checks.regions import WIDEST, Regions
from pcseg.prediction.checks.shores import flood
from pcseg.prediction.checks.windows import mean_within
from pcseg.prediction.classes import Classes
from pcseg.prediction.labelling import Labelling
from pcseg.prediction.logits import Answer
from pcseg.prediction.overview import Plan, bits_of
from pcseg.prediction.pipeline import store
from pcseg.prediction.reading import read_scan
from pcseg.scene.tiling import tiles

RNG = np.random.default_rng(0)
X, Y = RNG.uniform(-75, 75, (2, 90_000))
NOISE = RNG.normal(0, 0.02, len(X))


def square(half, x=0, y=0):
    return (abs(X - x) < half) & (abs(Y - y) < half)


@pytest.fixture
def checked(shipped):
    """The codes of points at these heights, if the network said these codes.

    It gives each point's `rival` code the chance `doubt`, and else trees come second.
    """
    card, options = shipped.card, pcseg.Options()
    numbers = {code: n for n, point_class in enumerate(card.classes) for code in point_class.codes}

    def run(z, said, kept=slice(None), rival=2, doubt=0.0):
        cloud = pcseg.Cloud.from_xyz(np.column_stack([X, Y, z + NOISE]))
        cloud.codes[:] = said
        places, doubts = KDTree(cloud.xyz), np.broadcast_to(doubt, len(X)).clip(1e-9)
        with Spill() as spill:
            points = open_points(cloud[kept], pcseg.ReadOptions(), spill)
            [part] = read_scan(points, card, lambda c: (c, None), 1, SILENT)
            classes = Classes(scene := store([part], (), card, spill, 1), card, options)
            for window in map(scene.window, tiles(scene)):
                chosen = [numbers[code] for code in window.scene.cloud.codes]
                logits = np.eye(len(card.classes), dtype=np.float32)[chosen] * 20
                logits[:, numbers[5]] += 10
                chances = doubts[places.query(window.scene.cloud.xyz)[1]]
                doubted = logits.max(axis=1) + np.log(chances / (1 - chances))
                logits[:, numbers[rival]] = np.maximum(logits[:, numbers[rival]], doubted)
                classes.record(Answer(window, np.arange(len(logits), dtype=np.uint32), logits))
            settle(classes, 1)
            labelling = Labelling(classes, pcseg.Options(reclassify_all=True))
            return labelling.of(part, las=True).in_file_order().codes

    return run


def test_a_building_without_walls_is_ground_and_one_with_them_stays(checked):
    house = square(8, 40, 40)
    codes = checked(0.2 * X + house * 6, np.where(house | square(15, -30), 6, 2), doubt=0.1)
    assert (codes[house] == 6).all() and (codes[~house] != 2).sum() < 10


def test_a_roof_that_the_network_is_sure_of_stays_where_it_meets_the_hill(checked):
    assert (checked(0.2 * X, np.where(square(15), 6, 2))[square(15)] == 6).all()


@pytest.mark.parametrize(("lumps", "code"), [(1.2, 2), (0, 6)])
def test_a_long_steep_ridge_is_a_bank_if_its_crest_is_ragged(checked, lumps, code):
    crest = (
        lumps * np.sin(X / 1.1) * np.sin(Y / 1.3 + np.sin(X / 3)) * np.clip((42 - abs(X)) / 8, 0, 1)
    )
    ridge = abs(Y) < 7
    middle = ridge & (abs(X) < 42)
    codes = checked(ridge * (6 + crest), np.where(middle, 6, 2), doubt=0.1)
    assert (codes[middle] == code).mean() > 0.8


@pytest.mark.parametrize(("step", "doubt", "code"), [(0, 0.4, 2), (0, 0.1, 5), (0.9, 0.4, 5)])
def test_the_ground_goes_on_into_what_is_doubted_but_takes_no_step_up(checked, step, doubt, code):
    codes = checked(square(20) * step, np.where(square(21), 5, 2), doubt=doubt)
    assert np.isin(codes[square(18)], [3, 4, 5] if code == 5 else 2).all()


@pytest.mark.parametrize(("doubt", "code"), [(0.3, 6), (0.01, 2)])
def test_a_ledge_against_a_house_is_its_roof_if_the_network_doubts_it(checked, doubt, code):
    house, ledge = square(9), (abs(X - 10.5) < 1.5) & (abs(Y) < 6)
    codes = checked(house * 6 + ledge * 2, np.where(house, 6, 2), rival=6, doubt=ledge * doubt)
    assert (codes[ledge] == code).mean() > 0.9 and (codes[~square(14)] == 2).all()


def test_a_row_of_houses_with_one_end_in_a_hill_is_no_bank(checked):
    row, house = (abs(Y) < 6) & (abs(X) < 48), (X // 6).astype(int)
    roofs = np.random.default_rng(1).uniform(5, 7, 30)[house] + 0.7 * (6 - abs(Y))
    z = np.maximum(row * roofs, np.clip((-X - 25) * 0.3, 0, 7))
    codes = checked(z, np.where(row, 6, 2), doubt=np.where(X < -36, 0.15, 0.001))
    assert (codes[row & (X > -30)] == 6).all()


def test_houses_beside_a_bridge_are_no_footbridge(checked):
    cutting, row = (Y > -45) & (Y < 0), (abs(Y - 10) < 5) & (abs(X) < 70)
    deck = cutting & (abs(X) < 4)
    z = row * 7 - (cutting & ~deck) * 4
    codes = checked(z, np.select([deck, row], [17, 6], 2), rival=17, doubt=0.03)
    assert (codes[row] == 6).all() and (codes[deck] == 17).all()


@pytest.mark.parametrize("scan_edge", [-75, -55])
def test_no_river_gets_past_a_dike_under_a_thicket_or_round_the_scans_edge(checked, scan_edge):
    river, dike, from_nadir = Y < 0, (Y >= 0) & (Y < 9), abs(X + 35)
    kept = ~river | (np.arange(len(X)) % 1000 < 1000 * np.exp((12 - from_nadir) / 6))
    kept, thicket = kept & (scan_edge < X), dike & (abs(X + 20) < 3)
    z = np.select([dike, ~river], [2 + thicket, -0.3], 0)
    codes = checked(z, np.select([river, thicket], [9, 5], 2), kept)
    assert (codes[river[kept]] == 9).mean() > 0.9 and (codes[(Y > 12)[kept]] == 9).mean() < 0.02


def test_a_narrow_span_is_a_footbridge_from_end_to_end(checked):
    path = abs(Y) < 3.5
    z = path * np.clip(6 - X**2 / 500, 0, 6)
    said = np.select([z > 5.9, z > 1], [17, 6], 2)
    assert (checked(z, said, rival=17, doubt=0.15)[z > 1] == 17).mean() > 0.9
    assert (checked(z, said, rival=17, doubt=0.001) == 17).sum() == 0


def test_a_low_mound_that_is_taken_for_a_building_is_neither_that_nor_ground(checked):
    z = np.clip((12 - np.hypot(X, Y / 2)) * 0.25, 0, 2.5)
    codes = checked(z, np.where(z > 0.3, 6, 2), doubt=0.03)
    assert (codes[z > 0.8] == 1).all() and (codes[z == 0] == 2).all()
    assert (checked(z, np.where(z > 0.3, 6, 2))[z > 0.8] == 6).all()  # a tunnel of foil


def test_ground_in_the_middle_of_a_roof_is_building(checked):
    codes = checked(square(20) * 5, np.where(square(20) & ~square(14), 6, 2))
    assert (codes == np.where(square(20), 6, 2)).mean() > 0.999


def test_a_courtyard_and_a_knoll_stay_ground(checked):
    roofs = square(20, -40) & ~square(10, -40)
    knoll = np.clip(9 - np.hypot(X - 40, Y) * 0.7, 0, 7)
    said = np.where(roofs, 6, 2)
    np.testing.assert_array_equal(checked(roofs * 9 + knoll, said), said)


def test_a_small_scan_above_a_quay_stays_ground(checked):
    assert (checked((X > 15) * -6.0, 2, square(28)) == 2).all()


def test_no_ground_floats(checked):
    steam, crown = square(5) & (NOISE > 0.02), square(3, 40)
    codes = checked(steam * 20 + crown * 12, 2)
    assert (codes[steam] == 5).all() and (codes[crown] == 5).all()
    assert (codes[~steam & ~crown] == 2).all()


def test_a_wide_crown_is_no_wire(checked):
    crowns, twigs = square(25) & (NOISE > -0.01), square(25) & (NOISE > 0.03)
    codes = checked(crowns * (15 + X * 997 % 6), np.where(twigs, 14, np.where(crowns, 5, 2)))
    assert (codes[twigs] == 14).mean() < 0.02


def test_a_parapet_is_no_wire(checked):
    parapet = square(20) & (abs(Y - 19.8) < 0.2)
    codes = checked(square(20) * 8 + parapet * 0.7, np.select([parapet, square(20)], [14, 6], 2))
    assert not (codes == 14).any()


def test_a_wire_is_long(checked):
    line, twigs = abs(Y - 30) < 0.15, square(1.5) & (NOISE > 0)
    codes = checked((line | twigs) * 9, np.where(line | twigs, 14, 2))
    assert (codes[line] == 14).all() and (codes[twigs] == 5).all()


@pytest.mark.parametrize(("echoes", "code"), [(0.15, 9), (1, 2)])
def test_a_level_bed_is_water_if_it_mirrors_the_pulses_away(checked, echoes, code):
    bed = abs(X - 0.3 * Y) < 12
    kept = ~bed | (np.arange(len(X)) % 100 < 100 * echoes)
    z = np.clip((abs(X - 0.3 * Y) - 12) * 0.6, 0, 3)
    codes = checked(z, 2, kept)
    assert (codes[bed[kept]] == code).mean() > 0.9 and (codes[z[kept] > 0.5] == 2).all()


def test_a_wide_river_is_water_where_it_glints_and_where_it_returns_next_to_nothing(checked):
    river, from_nadir = abs(Y) < 55, abs(X + 45)
    echoes = np.clip(np.exp((12 - from_nadir) / 6), 0.01, 1)
    kept = ~river | (np.arange(len(X)) % 1000 < 1000 * echoes)
    z = np.clip(abs(Y) - 55, 0, 3)
    codes = checked(z, np.where(river & (from_nadir > 12) & (from_nadir < 35), 9, 2), kept)
    assert (codes[(river & (from_nadir < 12))[kept]] == 9).mean() > 0.98
    assert (codes[(river & (from_nadir > 50))[kept]] == 9).mean() > 0.98
    assert (codes[z[kept] > 0.5] == 2).all()


@pytest.mark.parametrize(("fading", "code"), [(0.025, 9), (0, 2)])
def test_a_level_without_shores_is_the_sea_only_if_its_echoes_come_and_go(checked, fading, code):
    kept = np.arange(len(X)) % 1000 < 1000 * np.exp(-fading * (X + 75))
    assert (checked(0 * X, 9, kept) == code).mean() > 0.9


@given(st.integers(0, 2**32), st.integers(1, 9))
def test_a_flood_matches_a_dilation_that_stays_under_its_level(seed, steps):
    rng = np.random.default_rng(seed)
    bed = rng.uniform(0, 0.5, (30, 40)).astype(np.float32)
    springs, ground = rng.random(bed.shape) < 0.01, np.full(bed.shape, bits_of("ground"))
    levels = flood(Plan(bed, ground, *[bed] * 7, 1), np.where(springs, 0.25, -np.inf), steps)
    wet = ndimage.binary_dilation(springs, np.ones((3, 3)), steps, mask=bed <= 0.25)
    np.testing.assert_array_equal(levels, np.where(wet, 0.25, -np.inf))


def test_no_water_lies_on_a_slope(checked):
    assert (checked(0.06 * X + 0.03 * Y, np.where(square(25), 9, 2)) == 2).all()


def test_no_ground_hangs_in_a_crown_over_water(checked):
    crown = np.hypot(X - 4, Y) < 7
    z, said = np.where(crown, 9 + X % 0.1 * 8, 0), np.where(crown, 5, 2)
    said[stray := np.where(square(0.7, 8), z, 0).argmax()] = 2
    codes = checked(z, said, kept := crown | (X < 0))
    assert codes[kept[:stray].sum()] == 5 and (codes[~crown[kept]] == 2).all()


def test_the_lowest_bough_over_a_river_is_no_ground(checked):
    crown = np.hypot(X - 8, Y) < 9
    bough = square(1.5, 12) & (NOISE > 0)
    z = np.select([bough, crown], [9, 11 + X * 997 % 8], np.clip(-X / 3, 0, 5))
    codes = checked(z, np.where(crown & ~bough, 5, 2), kept := crown | (X < 0))
    assert (codes[bough[kept]] == 5).all() and (codes[~crown[kept]] == 2).all()


def test_mist_over_a_lake_is_noise_and_a_wire_over_it_stays(checked):
    mist, line = square(25) & (np.arange(len(X)) % 30 == 0), abs(Y - 55) < 0.15
    codes = checked(mist * (17 + X * 997 % 4) + line * 12, np.where(mist | line, 14, 9))
    assert (codes[mist] == 18).mean() > 0.9 and (codes[line] == 14).all()


def test_a_deck_that_meets_no_road_is_no_bridge(checked):
    deck, roof = (abs(X) < 12) & (abs(Y) < 4), square(6, 45)
    z = np.where(deck, 0, np.clip(abs(X) - 12, -6, 0)) + roof * 5
    codes = checked(z, np.where(deck | roof, 17, 2))
    assert (codes[deck] == 17).all() and not (codes[roof] == 17).any()


def test_a_deck_is_whole_if_the_network_also_thinks_of_a_bridge_for_the_rest_of_it(checked):
    deck = (abs(X) < 15) & (abs(Y) < 9)
    z, said = np.where(deck | (abs(X) > 15), 0, -5), np.select([deck & (X < -9), deck], [17, 6], 2)
    assert (checked(z, said, rival=17, doubt=0.1)[deck] == 17).all()


def test_the_corner_of_a_roof_that_meets_a_hillside_is_no_bridge(checked):
    roof = square(12)
    z = np.where(roof, 3, np.clip(-X / 4, -3, 3))
    assert (checked(z, np.select([roof & (X < -4) & (Y < 0), roof], [17, 6], 2))[roof] == 6).all()


@given(st.integers(0, 2**32), st.floats(0.1, 0.7))
def test_regions_match_scipy(seed, share):
    mask = np.random.default_rng(seed).random((70, 60)) < share
    flat = np.zeros(mask.shape, np.float32)
    found = Regions(Plan(*[flat] * 9, 1), mask).labels
    labels, _ = ndimage.label(mask)
    for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
        [own] = np.unique(found[labels == number])
        is_wide = max(rows.stop - rows.start, columns.stop - columns.start) > WIDEST
        assert own == 0 if is_wide else ((found == own) == (labels == number)).all()


@given(st.integers(0, 2**32), st.integers(1, 6))
def test_a_mean_within_a_window_matches_scipy(seed, reach):
    rng = np.random.default_rng(seed)
    shares, mask = rng.random((20, 30)), rng.random((20, 30)) < 0.5
    sums, counts = (
        ndimage.convolve(1.0 * image, np.ones([2 * reach + 1] * 2), mode="constant")
        for image in (shares * mask, mask)
    )
    np.testing.assert_allclose(mean_within(shares, mask, reach), sums / counts.clip(1), atol=0.006)
