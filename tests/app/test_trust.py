"""The classes that a scan came with: --trust, --relabel and --remap."""

import re
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pcseg
from pcseg.cli.codes import parse_codes, parse_remap
from pcseg.io import open_scan
from scans import write_las, write_ply

UTM = np.array([500_000, 5_600_000, 0])
CODES = [0, 1, 2, 3, 4, 5, 6, 7, 9, 12, 14, 15, 17, 18, 64]


@pytest.fixture(scope="module")
def plot(village):
    return village[(abs(village.xyz[:, :2] - 45) < 20).all(axis=1)]


@pytest.fixture
def saying(shipped, monkeypatch):
    """Predict with a network that ranks these codes first, in this order, for every point."""
    numbers = {code: n for n, known in enumerate(shipped.card.classes) for code in known.codes}

    def run(ranking, xyz, codes, **options):
        logits = np.zeros(len(shipped.card.classes), np.float32)
        logits[[numbers[code] for code in ranking]] = 5 * np.arange(len(ranking), 0, -1)
        monkeypatch.setattr(
            shipped, "run", lambda inputs: np.tile(logits, (len(inputs["point_features"]), 1))
        )
        cloud = replace(pcseg.Cloud.from_xyz(xyz), codes=codes)
        return pcseg.predict(cloud, model=shipped, options=pcseg.Options(**options))

    return run


def field(count=12_000, half=25):
    """Places on a gentle slope, and a lot for each from 0 to 1."""
    x, y, lots = np.random.default_rng(0).uniform([-half, -half, 0], [half, half, 1], (count, 3)).T
    return np.column_stack([x, y, 0.1 * x]), lots


@settings(max_examples=25)
@given(
    st.sets(st.sampled_from(CODES), min_size=1, max_size=5),
    st.sets(st.sampled_from(CODES), max_size=3),
    st.dictionaries(st.sampled_from(CODES), st.sampled_from([1, 3, 40, 300]), max_size=3),
    st.booleans(),
)
def test_trusted_codes_are_on_the_same_points_whatever_else_is_asked(
    plot, shipped, trust, relabel, remap, reclassify_all
):
    rng = np.random.default_rng(0)
    codes = np.where(rng.random(len(plot)) < 0.7, plot.codes, rng.choice(CODES, len(plot)))
    cloud = replace(plot, codes=codes.astype(np.uint8), withheld=rng.random(len(plot)) < 0.02)
    remap = {old: new for old, new in remap.items() if not {old, new} & trust}
    options = pcseg.Options(trust=trust, relabel=relabel - trust, reclassify_all=reclassify_all)
    plain = pcseg.predict(cloud, model=shipped, options=options).codes
    labels = pcseg.predict(cloud, model=shipped, options=replace(options, remap=remap))
    assert labels.codes.tolist() == [remap.get(code, code) for code in plain.tolist()]
    for code in trust:
        np.testing.assert_array_equal(labels.codes == code, codes == code)
    np.testing.assert_array_equal(plain[cloud.withheld], codes[cloud.withheld])
    np.testing.assert_array_equal(labels.changed, (codes > 1) & (labels.codes != codes))
    assert (labels.codes == codes)[labels.kept].all()


def test_what_the_vendor_left_out_of_the_ground_goes_by_its_height(saying):
    xyz, lots = field()
    barn = (abs(xyz[:, :2]) < 6).all(axis=1)
    xyz[barn, 2] = 2.2
    codes = np.where(~barn & (lots < 0.8), 2, 1)
    labels = saying([2, 9, 6, 17, 7, 3], xyz, codes, trust=[2], extras=["confidence"])
    left_out = ~barn & (codes == 1)
    assert (labels.codes[barn] == 6).all()
    assert (labels.codes[left_out] == 3).all()
    assert labels.fields["confidence"][left_out].max() < 0.5


def test_no_check_and_no_network_puts_a_roof_or_a_lake_amid_trusted_ground(saying):
    xyz, lots = field()
    inner = (abs(xyz[:, :2]) < 22).all(axis=1)
    for code in 6, 9, 17:
        labels = saying([code, 1], xyz * [1, 1, 0], np.where(lots < 0.9, 2, 0), trust=[2])
        assert (labels.codes[inner & (lots >= 0.9)] == 1).all()


def test_a_lake_that_the_vendor_left_out_is_still_water(saying):
    xyz, lots = field(30_000, half=40)
    radius = np.hypot(xyz[:, 0], xyz[:, 1])
    xyz[:, 2] = np.clip(radius - 20, 0, 2)
    seen = (radius > 20) | (lots < 0.2)
    codes = np.where(radius > 20, 2, 1)[seen]
    labels = saying([2, 3], xyz[seen], codes, trust=[2])
    assert (labels.codes[radius[seen] < 17] == 9).all()


def test_a_roof_that_trusted_buildings_lack_is_not_ground(saying):
    xyz, lots = field()
    roof = (abs(xyz[:, :2]) < 6).all(axis=1)
    xyz[roof, 2] = 6
    codes = np.where(roof, np.where(lots < 0.5, 6, 0), 0)
    labels = saying([2, 1], xyz, codes, trust=[6], extras=["height_above_ground"])
    assert (labels.codes[roof & (codes == 0)] == 1).all()
    np.testing.assert_allclose(labels.fields["height_above_ground"][roof], 6, atol=0.7)


def test_trusted_ground_is_neither_noise_nor_overruled_and_gives_the_heights(saying):
    xyz, lots = field()
    shaft = np.hypot(xyz[:, 0] - 10, xyz[:, 1]) < 3
    xyz[shaft, 2] -= 60
    mesa = (abs(xyz[:, :2] + 10) < 5).all(axis=1)
    xyz[mesa, 2] = 8
    bush = (abs(xyz[:, :2] + 10) < 2).all(axis=1) & (lots < 0.5)
    xyz[bush, 2] += 1
    codes, extras = np.where(bush, 1, 2), ["height_above_ground", "entropy"]
    assert (saying([2, 3], xyz, codes).codes[shaft] == 7).all()
    labels = saying([2, 3], xyz, codes, trust=[2], extras=extras)
    assert labels.fields["entropy"].all()  # it is 0 for gross noise
    np.testing.assert_allclose(labels.fields["height_above_ground"][bush], 1, atol=0.01)
    assert (labels.codes[bush] == 4).all()
    lower = saying([2, 3], xyz, codes, trust=[2], vegetation_heights=[1.2, 2])
    assert (lower.codes[bush] == 3).all()


def test_a_thinned_block_keeps_its_few_ground_points_apart_from_the_rest(saying, monkeypatch):
    monkeypatch.setattr("pcseg.scene.screening.MOST_BLOCK_POINTS", 200)
    xyz, lots = field(40_000, half=10)
    xyz[:, 2] = np.where(lots < 0.05, 0, 0.2)
    codes = np.where(lots < 0.05, 2, 0)
    labels = saying([2, 3], xyz, codes, trust=[2], extras=["height_above_ground"])
    np.testing.assert_array_equal(labels.codes, np.where(codes == 2, 2, 3))
    np.testing.assert_allclose(labels.fields["height_above_ground"], xyz[:, 2], atol=1e-5)


@pytest.mark.parametrize("group_points", [1, 10**7], ids=["file by file", "as one group"])
def test_a_survey_keeps_its_ground_and_measures_from_the_neighbours(cli, monkeypatch, group_points):
    monkeypatch.setattr("pcseg.survey.neighbours.GROUP_POINTS", group_points)
    xyz, lots = field(25_000, half=45)
    middle = abs(xyz[:, 0]) < 12
    xyz[middle, 2] += 1  # a terrace, which any network takes for ground
    codes, cloud = np.where(~middle & (lots < 0.7), 2, 1), pcseg.Cloud.from_xyz(xyz + UTM)
    cuts = {"west": xyz[:, 0] <= -12, "middle": middle, "east": xyz[:, 0] >= 12}
    for name, rows in cuts.items():
        write_las(Path(f"tiles/{name}.laz"), cloud[rows], codes=codes[rows], crs=32631)
    remarks = cli("predict", "tiles", "-o", "out", "--trust", 2, "--height-above-ground").err
    assert re.findall(r"(\w+).laz: no point has the trusted code 2", remarks) == ["middle"]
    for name, rows in cuts.items():
        out = laspy.read(f"out/{name}.laz")
        np.testing.assert_array_equal(out.classification == 2, codes[rows] == 2)
        np.testing.assert_allclose(out.height_above_ground, middle[rows], atol=0.15)


def test_a_survey_is_finished_only_for_the_same_codes(cli, attempt, plot):
    write_las(Path("tiles/a.las"), plot, codes=plot.codes)
    survey = "predict", "tiles", "-o", "out"
    cli(*survey, "--trust", "2,6", "--relabel", 12, "--remap", "3,4=5")
    same = "--trust", "6", "--trust", "2", "--relabel", "12,12", "--remap", "4=5", "--remap", "3=5"
    assert "1 skipped" in cli(*survey, *same).out
    for other in same[2:], same[:-2], (*same, "--relabel", 9):
        assert "other options" in attempt(*survey, *other).status


def test_without_any_trusted_ground_heights_are_from_the_predicted(saying):
    xyz, _ = field()
    labels = saying([2, 3], xyz, np.zeros(len(xyz)), trust=[2], extras=["height_above_ground"])
    assert (labels.codes == 3).all()
    assert abs(labels.fields["height_above_ground"]).max() < 0.15


def test_relabel_frees_only_its_codes(plot, shipped):
    codes = np.resize(np.uint8([0, 0, 7, 9, 12, 18, 64, 65]), len(plot))
    freed = [7, 12, 64]
    labels, wiped = (
        pcseg.predict(
            replace(plot, codes=given), model=shipped, options=pcseg.Options(relabel=freed)
        )
        for given in (codes, np.where(np.isin(codes, freed), 0, codes))
    )
    np.testing.assert_array_equal(labels.codes, wiped.codes)
    np.testing.assert_array_equal(labels.kept, np.isin(codes, [9, 18, 65]))


def test_a_clients_scheme_in_las_1_2_and_the_count_of_changes(cli, plot):
    codes = np.where(np.arange(len(plot)) % 9, plot.codes, 12)
    write_las(Path("scan.las"), plot, codes=codes, point_format=1, synthetic=1)
    report = cli("predict", "scan.las", "--trust", 2, "--remap", "0,3-6,8,10-16,19-255=1").out
    out = laspy.read("scan.classified.las")
    result = np.array(out.classification)
    assert set(result) <= {1, 2, 7, 9, 17, 18} and np.all(out.synthetic)
    changed = (codes > 1) & (result != codes)
    assert f"{changed.sum():,} points that had a class were changed" in report
    assert re.search(rf"overlap +12 +0 +0.0% +0 +{(codes == 12).sum():,}", report)


def test_write_to_takes_the_remapped_codes_and_changes_no_class(cli, plot):
    write_las(Path("scan.las"), plot, codes=plot.codes, point_format=1)
    words = "--trust", 2, "--remap", "1,3-255=300", "--write-to", "guess"
    assert "\n0 points that had a class" in cli("predict", "scan.las", *words).out
    out = laspy.read("scan.classified.las")
    np.testing.assert_array_equal(out.guess, np.where(plot.codes == 2, 2, 300))
    np.testing.assert_array_equal(out.classification, plot.codes)


@pytest.mark.parametrize("name", ["scan.ply", "scan.csv"])
def test_labels_outside_las_can_be_trusted(cli, plot, name):
    codes = np.where(np.arange(len(plot)) % 3, plot.codes, 0).astype(np.uint8)
    write_ply(Path("scan.ply"), plot.xyz, label=codes)
    table = np.column_stack([plot.xyz, codes])
    np.savetxt("scan.csv", table, "%.2f,%.2f,%.2f,%d", header="x,y,z,label", comments="")
    report = cli("predict", name, "--trust", 2, "--remap", "3,4=5").out
    with open_scan(Path("scan.classified.ply")) as output:
        result = output.read().codes
    np.testing.assert_array_equal(result == 2, codes == 2)
    assert not np.isin(result, [0, 3, 4]).any()
    assert f"{((codes > 1) & (result != codes)).sum():,} points that had" in report


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("scan.las --trust ground", "--trust ground"),
        ("scan.las --trust=", "--trust"),
        ("scan.las --trust 2.5", "--trust 2.5"),
        ("scan.las --trust 0-255", "every class"),
        ("scan.las --relabel 5-3", "--relabel 5-3"),
        ("scan.las --relabel 0-999999999", "--relabel"),
        ("scan.las --trust 2 --relabel 2", "both name 2"),
        ("scan.las --keep 12 --relabel 9,12", "both name 12"),
        ("scan.las --keep 6 --remap 6=1", "both name 6"),
        ("scan.las --trust 2 --remap 9=2", "trusted code 2"),
        ("scan.las --trust 2 --remap 2=1", "trusted code 2"),
        ("scan.las --remap 3", "CODES=CODE"),
        ("scan.las --remap 3=1,2", "CODES=CODE"),
        ("scan.las --remap 3=1,4=2", "one --remap for each"),
        ("scan.las --remap 3=1 --remap 3-5=4", "both 1 and 4"),
        ("scan.las --remap 6=40", "0 to 31, not 40"),
        ("scan.ply --trust 2", "scan.ply: has no labels"),
        ("scan.ply --label-field kind --remap 6=300", "cannot hold class 300"),
    ],
)
def test_a_mistake_gets_one_message_before_any_work(refused, plot, words, named):
    write_las(Path("scan.las"), plot, point_format=1)
    write_ply(Path("scan.ply"), plot.xyz, kind=plot.codes.astype(np.uint8))
    assert named in refused("predict", *words.split())
    assert not list(Path().glob("*.classified.*"))


@pytest.mark.parametrize(
    "given", [{"trust": 2}, {"trust": "2"}, {"relabel": [-1]}, {"remap": [3]}, {"remap": {(3,): 1}}]
)
def test_a_mistake_in_the_options_raises_the_one_error(given):
    with pytest.raises(pcseg.PcsegError, match=next(iter(given))):
        pcseg.Options(**given)


@given(
    st.lists(st.tuples(st.integers(0, 250), st.integers(0, 5)), min_size=1, max_size=4),
    st.sampled_from([",", ", ", " ", ";", " ,\xa0"]),
)
def test_codes_are_read_as_people_type_them(runs, separator):
    text = separator.join(
        f"{first}-{first + more}" if more else f"{first:02}" for first, more in runs
    )
    codes = [first + step for first, more in runs for step in range(more + 1)]
    assert parse_codes("--trust", [text]) == codes
    assert parse_remap([f" {text} = 1"]) == dict.fromkeys(codes, 1)
