"""The report, the class map, the terrain's error, the preview and the viewer."""

import json
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics

import pcseg
from pcseg.core.progress import SILENT
from pcseg.pictures.colours import WRONG, colour_of
from pcseg.review import viewing
from scans import write_las, write_ply


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data + " "


def test_the_report_stands_alone_and_matches_the_json(cli, village):
    guesses = np.where(np.arange(len(village)) % 9, village.codes, 1)
    for name, rows in ("a&lt;b.las", np.s_[:9000]), ("c.las", np.s_[9000:]):
        write_las(Path("truth", name), village[rows], codes=village.codes[rows])
        write_las(Path("pred", name), village[rows], codes=guesses[rows])
    Path("map.toml").write_text(
        'classes = [{name = "ground", codes = [2]}, {name = "<script>", codes = [1, 3, 4, 5, 6]}]'
    )
    outputs = "--report", "r.html", "--json", "s.json"
    cli("eval", "truth", "--pred", "pred", "--class-map", "map.toml", *outputs)
    page, scores = Page("r.html"), json.loads(Path("s.json").read_text())
    assert (
        scores["confusion"] == metrics.confusion_matrix(village.codes != 2, guesses != 2).tolist()
    )
    assert "script" not in page.tags and "<script>" in page.text and "a&lt;b.las" in page.text
    assert len(page.sources) == 12 and all(s.startswith("data:") for s in page.sources)
    assert sum(own["count"] for own in scores["files"].values()) == len(village)
    for own in scores, *scores["files"].values():
        assert f"{100 * own['miou']:.1f}" in page.text
        assert f"{own['terrain']['rmse_cm']:.1f}" in page.text


@pytest.mark.parametrize("count", [1, 2, 40])
def test_pictures_of_a_few_points(cli, village, count):
    write_las(Path("a.las"), village[:count], codes=2)
    cli("eval", "a.las", "--report", "r.html")
    cli("predict", "a.las", "--preview")
    assert len(Page("r.html").sources) == 6
    assert Image.open("a.classified.las.png").width > 300


def test_a_class_map_reconciles_surveys(cli, refused, village):
    lumped = np.choose(village.codes, [0, 1, 8, 1, 1, 1, 26])
    write_las(Path("truth/nl/a.las"), village, codes=lumped)
    write_las(Path("pred/nl/a.las"), village, codes=village.codes)
    Path("map.toml").write_text("""
        max_steps = 5
        classes = [{name = "other", codes = [1]}, {name = "ground", codes = [2]},
                   {name = "plants", codes = [3, 4, 5]}, {name = "building", codes = [6]}]
        surveys.nl.labels = {1 = ["other", "plants"], 8 = ["ground"], 26 = []}
    """)
    words = "eval", "truth", "--pred", "pred", "--class-map", "map.toml"
    report = cli(*words).out
    assert (
        "accuracy 100.0" in report and f"{(lumped == 26).sum():,} points are not scored" in report
    )
    write_las(Path("pred/nl/a.las"), village, codes=9)
    assert "code 9" in refused(*words)


def test_the_terrain_error_of_a_roof_taken_for_ground(tmp_path):
    x, y = np.random.default_rng(0).uniform(0.01, 40, (2, 40_000))
    roof = (abs(x - 20.005) < 8) & (abs(y - 20.005) < 5)
    cloud = pcseg.Cloud.from_xyz(np.column_stack([x, y, 100 + 3 * roof]))
    truth = write_las(tmp_path / "truth.las", cloud, codes=np.where(roof, 6, 2))
    terrain = pcseg.evaluate(truth, pred=write_las(tmp_path / "pred.las", cloud, codes=2)).terrain
    assert terrain.rmse_cm == pytest.approx(300 * (160 / 1600) ** 0.5, rel=0.01)
    assert terrain.p95_cm == 300


def test_the_preview_has_north_up_and_leaves_strays_out(cli, refused):
    x, y = np.random.default_rng(0).uniform(0, 80, (2, 30_000))
    roof = (abs(x - 20) < 8) & (abs(y - 60) < 8)
    xyz = np.vstack([np.column_stack([x, y, 7 * roof]), [9e4, 0, 0]])
    write_las(Path("a.las"), pcseg.Cloud.from_xyz(xyz))
    cli("predict", "a.las", "--preview")
    image = Image.open("a.classified.las.png")
    for place, name in ((324, 364), "building"), ((324, 964), "ground"), ((924, 364), "ground"):
        np.testing.assert_allclose(image.getpixel(place), colour_of(0, name), rtol=0.1)
    Path("a.classified.las").unlink()
    Image.new("RGB", (1, 1)).save("a.classified.las.png")  # not one of pcseg's
    assert "a.classified.las.png" in refused("predict", "a.las", "--preview")


def test_the_viewer_thins_and_colours(tmp_path, village):
    east = village.xyz[:, 0] > 45
    truth = write_ply(tmp_path / "t.ply", village.xyz, label=village.codes)
    guess = write_ply(
        tmp_path / "g.ply", village.xyz, label=village.codes + east, confidence=1.0 - east
    )
    for by, given in ("error", truth), ("confidence", None):
        painted = viewing.paint(guess, by, given, None, 500, pcseg.ReadOptions(), SILENT)
        assert len(painted.xyz) == pytest.approx(500, abs=2)
        np.testing.assert_array_equal(
            (painted.colours == WRONG).all(axis=1), painted.xyz[:, 0] > 45
        )
    with pytest.raises(pcseg.PcsegError, match="--confidence"):
        viewing.paint(truth, "confidence", None, None, 500, pcseg.ReadOptions(), SILENT)


def test_the_viewer_says_what_it_lacks(refused, monkeypatch):
    monkeypatch.setattr(viewing, "find_spec", lambda _: None)
    assert "[view]" in refused("view", "a.las")
    monkeypatch.setattr(viewing, "find_spec", lambda _: True)
    monkeypatch.setattr(sys, "platform", "linux")
    for name in "DISPLAY", "WAYLAND_DISPLAY":
        monkeypatch.delenv(name, raising=False)
    assert "display" in refused("view", "a.las")
