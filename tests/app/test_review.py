"""The places to review and their page, and the summary of a delivery."""

import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import laspy
import numpy as np
import pyogrio.raw
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import pcseg
from pcseg.products.measures import spacing_of
from pcseg.review.opinions import CONFIDENCE, MODEL, Kinds
from pcseg.review.places import find_suspects
from pcseg.review.spikes import prominence
from pcseg.scene.screening import store_cloud
from scans import write_las, write_ply

UTM = np.array([500_000, 5_600_000, 0])


@pytest.fixture(scope="module")
def field():
    x, y = np.random.default_rng(0).uniform(0, 100, (2, 80_000))
    cloud = pcseg.Cloud.from_xyz(np.column_stack([x, y, 0.2 * x]).round(2))
    return replace(cloud, codes=np.full(len(x), 2, np.uint8))


def near(cloud, x, y, radius):
    return np.hypot(*(cloud.xyz[:, :2] - [x, y]).T) < radius


def suspects(card, cloud, said, confidence):
    fields = {MODEL: said, CONFIDENCE: confidence.astype(np.float32)}
    store = store_cloud(replace(cloud, fields=fields), card.grid_size)
    kinds, extent = Kinds(card, store.own_parts), cloud.bounds[:, :2].ravel()
    return find_suspects(store, kinds, [extent], spacing_of(store), 1)


def test_each_reason_is_found_where_it_is_and_nowhere_else(field, shipped):
    """With a made-up opinion of the model."""
    cloud = field[np.arange(len(field))]
    said, confidence, z = cloud.codes.copy(), np.full(len(cloud), 0.99), cloud.xyz[:, 2]
    roof, shed, wood = near(cloud, 20, 20, 5), near(cloud, 50, 20, 5), near(cloud, 70, 70, 12)
    z[roof | shed] += 4
    said[roof | shed], cloud.codes[shed] = 6, 6
    z[near(cloud, 20, 50, 0.4)] += 5
    z[near(cloud, 20, 80, 0.4)] -= 5
    z[heap := near(cloud, 80, 20, 4)] += 0.9
    z[wood] += 10
    said[wood] = cloud.codes[wood] = 5
    confidence[heap | near(cloud, 45, 55, 5)] = 0.6
    expected = {
        "disagreement": ((20, 20), (2, 6)),
        "spike": ((20, 50), (2, 2)),
        "pit": ((20, 80), (2, 2)),
        "unsure ground": ((80, 20), (2, 2)),
        "no ground": ((70, 70), (5, 5)),
        "unsure": ((45, 55), (2, 2)),
    }
    found = suspects(shipped.card, cloud, said, confidence)
    assert found[0].reason == "disagreement"
    assert found[0].outline.area == pytest.approx(np.pi * 25, rel=0.3)
    for reason, (place, codes) in expected.items():
        worst = next(own for own in found if own.reason == reason)
        assert worst.outline.contains(shapely.Point(place)) and worst.codes == codes
    places = shapely.points([place for place, _ in expected.values()])
    assert all(shapely.distance(own.outline, places).min() < 7 for own in found)


def test_a_delivery_of_ground_alone_is_not_wrong_to_leave_roofs_unclassified(field, shipped):
    roof = near(field, 50, 50, 10)
    cloud = replace(field, xyz=field.xyz + np.outer(roof, [0, 0, 6]), codes=field.codes - roof)
    assert suspects(shipped.card, cloud, field.codes + np.uint8(4) * roof, np.ones(len(roof))) == []


@pytest.mark.parametrize("labelled", [1, 0.1])
def test_the_few_roofs_that_a_vendor_found_are_not_the_mistakes(field, shipped, labelled):
    found, missed = near(field, 20, 20, 10 * labelled), near(field, 70, 70, 15)
    codes = np.select([found, missed], [6, 1], 2).astype(np.uint8)
    cloud = replace(field, xyz=field.xyz + np.outer(found | missed, [0, 0, 6]), codes=codes)
    said = np.where(found | missed, 6, 2).astype(np.uint8)
    places = suspects(shipped.card, cloud, said, np.ones(len(codes)))
    assert [own.codes for own in places] == ([(1, 6)] if labelled == 1 else [])


@given(st.floats(-3, 3), st.floats(-3, 3), st.floats(0, 5), st.sampled_from([-1, 0, 1]))
def test_a_slope_with_a_ridge_has_no_spikes(east, north, height, slant):
    x, y = np.indices((20, 20)) + 0.5
    terrain = east * x + north * y + height * (np.abs(x - 10 - slant * (y - 10)) < 2)
    places = np.column_stack([x.ravel(), y.ravel(), terrain.ravel()])
    assert np.abs(prominence(places, terrain.astype(np.float32))).max() < 1e-3


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text + " "


@pytest.mark.parametrize("unit", [1, 0.3048])
def test_a_block_gets_a_ranked_layer_and_one_page(cli, refused, field, monkeypatch, unit):
    monkeypatch.setattr("pcseg.survey.neighbours.GROUP_POINTS", 1)
    cloud = field[::3]
    codes, is_west = np.where(near(cloud, 70, 30, 4), 6, 2), cloud.xyz[:, 0] < 50
    names, crs = ("a&lt;b.laz", "c 'é'.laz"), 32631 if unit == 1 else 2994
    for name, own in zip(names, (is_west, ~is_west), strict=True):
        xyz = (cloud.xyz[own] + UTM / 20) / unit
        write_las(Path("tiles", name), cloud[own], xyz=xyz, codes=codes[own], crs=crs)
    assert "disagreement" in cli("review", "tiles", "-o", "out").out
    about, _, shapes, columns = pyogrio.raw.read("out/places.gpkg")
    table, worst = dict(zip(about["fields"], columns, strict=True)), shapely.from_wkb(shapes[0])
    assert about["crs"] == f"EPSG:{crs}"
    assert worst.contains(shapely.Point((UTM[:2] / 20 + [70, 30]) / unit))
    assert table["area"][0] == pytest.approx(worst.area, rel=0.001)
    assert (table["file_class"][0], table["file"][0]) == ("building", names[1])
    assert (np.diff(table["score"]) <= 0).all() and table["rank"][0] == 1

    page = Page("out/report.html")
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert len(sources) >= 6 and all(source.startswith("data:image/") for source in sources)
    for words in *names, f"{is_west.sum():,}", f"{(codes == 6).sum():,}", f"{table['x'][0]:.1f}":
        assert words in page.text
    assert "--overwrite" in refused("review", "tiles", "-o", "out")


def test_odd_scans(cli, attempt, field):
    write_ply(Path("flat.ply"), field.xyz[::9], label=field.codes[::9])
    write_las(Path("three.laz"), field[:3], codes=2)
    write_las(Path("roof.laz"), field[::9], codes=6)
    for name in "flat.ply", "three.laz", "roof.laz":
        cli("review", name, "-o", "out", "--overwrite")
        assert name in Page("out/report.html").text
    for codes, cause in (0, "has no classes"), (7, "only noise"):
        scan = write_las(Path("bad.laz"), field[::99], codes=codes)
        assert cause in attempt("review", scan, "-o", "bad").status


def test_mistakes_planted_in_a_real_survey_come_first(data, tmp_path):
    scan = laspy.read(next((data / "validation/fr_st_barth").glob("*.laz")))
    codes, plan, planted = np.array(scan.classification), scan.xyz[:, :2], []
    rng = np.random.default_rng(0)
    while len(planted) < 10:
        true, wrong = [(6, 2), (5, 6), (6, 5), (5, 2)][len(planted) % 4]
        middle = rng.choice(plan[codes == true])
        around = np.hypot(*(plan - middle).T) < 4
        if (codes[around] == true).mean() > 0.6 and all(
            np.hypot(*middle - p) > 12 for p in planted
        ):
            codes[around & (codes == true)] = wrong
            planted.append(middle)
    scan.classification = codes
    scan.write(tmp_path / "a.laz")
    first = [place.outline for place in pcseg.review_labels(tmp_path / "a.laz", tmp_path).places]
    assert all(shapely.distance(first[:20], shapely.Point(p)).min() < 2 for p in planted)


def test_info_sums_up_a_delivery_and_remarks_once(cli, attempt, field):
    for number in range(4):
        own = field[field.xyz[:, 0].clip(max=99) // 25 == number]
        write_las(Path(f"tiles/{number}.laz"), own, codes=2 + 4 * (number == 3))
    told = cli("info", "tiles")
    assert told.err.count("no CRS") == 1 and told.err.startswith("All 4 files")
    assert re.search(r"Files +4\nPoints +80,000\nExtent +100.0 x 100.0 x 20.0 m", told.out)
    assert re.search(rf"building +6 +{len(own):,}", told.out)
    assert re.search(rf"3.laz +{len(own):,} .* 6\n", told.out)
    write_las(Path("tiles/far.laz"), own, crs=32631)
    Path("tiles/bad.laz").write_bytes(b"")
    told = attempt("info", "tiles")
    assert (
        f"none ({Path('tiles/0.laz')} and 3 more)" in told.out and "and 3 more: no CRS" in told.err
    )
    assert "1 of 6 files failed" in told.status
