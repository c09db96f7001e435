"""Training with no config, on fields, and from another model."""

import csv
import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pcseg
from pcseg.core.progress import SILENT
from pcseg.core.spill import Spill
from pcseg.model.card import InputField, PointClass
from pcseg.model.checkpoint import Checkpoint, build_network
from pcseg.model.class_map import ClassMap
from pcseg.model.config import Config
from pcseg.model.finding import find_checkpoint
from pcseg.runtime.gpu.torch_runner import TorchRunner
from pcseg.runtime.probe import probe
from pcseg.scene.fields import rescaling
from pcseg.training.classes import find_classes
from pcseg.training.dataset import cache_scan, survey_scans
from pcseg.training.held_out import hold_out
from pcseg.training.transfer import transplant
from scans import codes_in, write_las, write_ply

SMALL = """
batch_cells = 3000
crop_cells = 800
network = { widths = [16, 24], encoder_blocks = [1, 0], decoder_blocks = [0] }
"""


def load_base(name):
    return Checkpoint.load(find_checkpoint(name))


@pytest.fixture
def no_export(monkeypatch):
    monkeypatch.setattr("pcseg.training.run.export", lambda *_, **__: None)


@pytest.fixture(scope="module")
def painted(tmp_path_factory, village):
    """Roads that only their intensity tells from other ground."""
    folder, rng = tmp_path_factory.mktemp("painted"), np.random.default_rng(0)
    road = (village.codes == 2) & (village.xyz[:, 0] % 14 < 5)
    codes = np.where(road, 11, np.where(village.codes == 2, 2, 1))
    intensity = np.where(road, 40, 150) + rng.integers(40, size=len(road))
    write_las(folder / "a.las", village, codes=codes, intensity=intensity)
    (folder / "small.toml").write_text(SMALL)
    run = pcseg.train(folder / "a.las", folder / "run", config=folder / "small.toml", max_steps=100)
    return run, codes, intensity


def test_a_field_is_found_used_at_any_depth_and_not_needed(cli, painted, village):
    run, codes, intensity = painted

    def labels(values):
        write_las(Path("scan.las"), village, intensity=values)
        remarks = cli("predict", "scan.las", "--model", run.model, "--overwrite").err
        return codes_in("scan.classified.las"), "no intensity" in remarks

    (shallow, remarked), (deep, _), (absent, warned) = map(labels, (intensity, intensity * 256, 0))
    assert (shallow == codes)[codes == 11].mean() > 0.9
    np.testing.assert_array_equal(deep, shallow)
    assert ((absent == 1) == (codes == 1)).mean() > 0.85
    assert warned and not remarked


def test_a_run_leaves_its_choices_its_log_and_its_best(painted):
    run, *_ = painted
    folder = run.model.parent
    assert Config.read(folder / "config.toml") == Checkpoint.load(run.checkpoint).config
    rows = list(csv.DictReader((folder / "metrics.csv").read_text().splitlines()))
    assert [int(row["step"]) for row in rows] == sorted({int(row["step"]) for row in rows})
    assert float(rows[-1]["loss"]) < float(rows[0]["loss"]) / 2
    assert float(rows[-1]["miou"]) == pytest.approx(run.scores.miou, abs=1e-5)
    best = max((row for row in rows if row["miou"]), key=lambda row: float(row["miou"]))
    assert Checkpoint.load(folder / "best.pt").step == int(best["step"])
    assert len(Image.open(folder / "curves.png").getcolors(10**6)) > 10


def test_a_small_dense_scan_gets_a_fine_grid_and_no_field_that_leaks(cli, no_export, village):
    labels = (village.codes == 2).astype(np.uint8)
    shade = np.random.default_rng(0).integers(256, size=len(village)).astype(np.uint8)
    fields = {"label": labels, "object": labels * 7, "scalar_Red": shade, "green": 0 * shade}
    scan = write_ply(Path("room.ply"), village.xyz / 20, **fields)
    report = cli("train", scan, "--out", "run", "--max-steps", 1).err
    chosen = tomllib.loads(Path("run/config.toml").read_text())
    assert (chosen["grid_size"], chosen["fields"]) == (0.05, ["red"])
    assert "returns" not in chosen["features"]
    assert "Grid: 0.05 m" in report and "names them: object" in report
    cli("train", scan, "--out", "run", "--resume", "--config", "run/config.toml", "--max-steps", 2)


def test_the_cache_on_disk_gives_the_same_weights(cli, no_export, village, monkeypatch):
    write_las(Path("a.laz"), village, codes=village.codes)
    Path("small.toml").write_text(SMALL)
    for name, memory in ("ram", 2**30), ("disk", 0):
        monkeypatch.setattr("pcseg.core.spill.RAM_BYTES", memory)
        cli("train", "a.laz", "--out", name, "--config", "small.toml", "--max-steps", 3)
    ram, disk = (load_base(name).network.state_dict() for name in ("ram", "disk"))
    assert all(ram[name].equal(disk[name]) for name in ram)


def test_other_classes_and_fields_keep_what_was_learnt():
    base = load_base("aerial")
    classes = [PointClass(name=n, codes=[c]) for n, c in (("roof", 6), ("car", 64), ("ground", 8))]
    fields = [InputField(name="red", centre=1, spread=1)]
    card = base.card.model_copy(update={"classes": classes, "fields": fields})
    transplant(base, network := build_network(card), card)
    before = TorchRunner(base.network, base.card).run(probe(base.card))
    after = TorchRunner(network, card).run(probe(card))
    np.testing.assert_allclose(after[:, [0, 2]], before[:, [3, 1]], atol=1e-4)
    assert (after[:, 1] < before.max(axis=1)).all()


def test_the_shipped_checkpoint_is_the_shipped_model(shipped):
    base = load_base("aerial")
    inputs = probe(base.card)
    assert base.card == shipped.card
    np.testing.assert_allclose(
        TorchRunner(base.network, base.card).run(inputs), shipped.run(inputs), atol=1e-3
    )


def test_validation_scores_as_eval_does(painted, tmp_path, no_export):
    run, *_ = painted
    scan, copy = run.model.parents[1] / "a.las", tmp_path / "b.las"
    copy.write_bytes(scan.read_bytes())
    (config := tmp_path / "still.toml").write_text('batch_cells = 3000\nlabels = {1 = ["other"]}')
    again = pcseg.train(
        scan, tmp_path / "run", val=copy, start_from=run.model, config=config, max_steps=1
    )
    tuned = Checkpoint.load(again.checkpoint)
    scores = pcseg.evaluate(copy, model=TorchRunner(tuned.network, tuned.card))
    assert again.scores.miou == pytest.approx(scores.miou, abs=1e-3)
    assert scores.iou[scores.names.index("road")] > 0.5


def test_a_class_with_no_certain_point_is_not_scored(painted, tmp_path, no_export):
    run, *_ = painted
    (config := tmp_path / "doubt.toml").write_text('labels = {1 = ["other", "ground"]}')
    scan = run.model.parents[1] / "a.las"
    scores = pcseg.train(
        scan, tmp_path / "run", start_from=run.model, config=config, max_steps=1
    ).scores
    assert np.isnan(scores.iou[scores.names.index("other")]) and scores.miou > 0.8


def test_a_dark_scan_does_not_pass_for_one_of_fewer_bits():
    lake = np.r_[np.full(999, 25.0), 2000]
    assert rescaling(lake, "intensity", centre=2000) == 1
    assert rescaling(lake / 256, "intensity", centre=27) == 256
    assert Config(fields=["Intensity", "foo", "FOO"]).fields == ["intensity", "FOO"]


def classes_for(tmp_path, village, codes, **class_map):
    path = write_las(tmp_path / "tiles/a.las", village, codes=codes)
    scans = survey_scans([path], pcseg.ReadOptions(), SILENT)
    return {c.name: c for c in find_classes(scans, ClassMap(**class_map))}


def test_slips_overlap_and_mapped_codes_are_no_classes(tmp_path, village):
    codes = np.choose(village.codes, [0, 1, 2, 12, 12, 1, 26])
    codes[0] = 9
    surveys = {"tiles": {"labels": {26: ["building"]}}}
    found = classes_for(tmp_path, village, codes, labels={1: ["other", "wire"]}, surveys=surveys)
    assert [c.codes for c in found.values()] == [[1], [2], [6], [14]]


def test_one_ply_among_las_files_makes_no_class_of_noise(tmp_path, village):
    codes = np.resize([0, 2, 6, 7], len(village)).astype(np.uint8)
    paths = (
        write_las(tmp_path / "a.las", village, codes=codes),
        write_ply(tmp_path / "b.ply", village.xyz, classification=codes),
    )
    found = find_classes(survey_scans(paths, pcseg.ReadOptions(), SILENT), ClassMap())
    assert [(c.name, c.codes) for c in found] == [("ground", [2]), ("building", [6])]


def test_a_survey_holds_its_subfolders():
    class_map = ClassMap(surveys={"ahn": {}})
    assert [class_map.survey_of(Path(p)) for p in ("ahn/2020/a.laz", "x/y/a.laz")] == ["ahn", "y"]


@pytest.mark.parametrize("seed", range(4))
def test_a_rare_class_is_never_held_out_whole(tmp_path, village, shipped, seed):
    corner = (village.xyz[:, :2] // 48 == 0).all(axis=1) & (village.xyz[:, 0] > 36)
    path = write_las(tmp_path / "a.las", village, codes=np.where(corner, 14, 2))
    card, reading = shipped.card, pcseg.ReadOptions()
    [scan], meanings = (
        survey_scans([path], reading, SILENT),
        Config(classes=card.classes),
    )
    hold_out([example := cache_scan(scan, card, meanings, reading, Spill(), int)], 0.5, seed)
    assert example.held_out and example.is_held_out(village.xyz[corner]).mean() < 0.5


@pytest.mark.parametrize(
    ("settings", "words", "named"),
    [
        ("", ["--val", "blank.las"], "--val"),
        ("", ["--from", "typo.onnx"], "typo.pt"),
        ('classes = [{name = "a", codes = [2]}, {name = "b", codes = [66]}]', [], "one class"),
        ('classes = [{name = "a", codes = [3, 5], height_limits = [1]}]', [], "role"),
    ],
)
def test_a_run_that_cannot_work_is_refused(refused, village, settings, words, named):
    write_las(Path("a.las"), village, codes=village.codes)
    write_las(Path("blank.las"), village)
    Path("c.toml").write_text(settings)
    assert named in refused("train", "a.las", "--out", "run", "--config", "c.toml", *words)
