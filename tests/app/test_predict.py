import json
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pytest

import pcseg
from pcseg.io import open_scan
from pcseg.model.finding import find_model
from pcseg.model.model_file import ModelFile
from scans import codes_in, write_las, write_ply


@pytest.fixture
def scan(tmp_path, village):
    return write_las(tmp_path / "scan.las", village)


def test_labels_every_point_and_changes_nothing_else(cli, scan, village):
    before = scan.read_bytes()
    report = cli("predict", scan).out
    after = Path("scan.classified.las").read_bytes()
    assert scan.read_bytes() == before
    assert (codes_in("scan.classified.las") == village.codes).mean() > 0.85
    changed = np.flatnonzero(np.frombuffer(before, "u1") != np.frombuffer(after, "u1"))
    first_class_byte = len(before) - 30 * len(village) + 16
    np.testing.assert_array_equal(changed, first_class_byte + 30 * np.arange(len(village)))
    assert f"{(codes_in('scan.classified.las') == 6).sum():,}" in report
    assert "points a second" in report


def test_arrays_ply_and_las_get_the_same_labels(tmp_path, village, shipped):
    from_array = pcseg.predict(village.xyz, model=shipped).codes
    las = write_las(tmp_path / "a.laz", pcseg.Cloud.from_xyz(village.xyz))
    for path in las, write_ply(tmp_path / "a.ply", village.xyz):
        with open_scan(pcseg.predict(path, model=shipped).output) as output:
            assert (output.read().codes == from_array).mean() > 0.9999


def test_a_folder_keeps_its_names_and_skips_earlier_outputs(cli, village):
    for name in "a.las", "north/a.las", "b.laz", "b.classified.laz":
        write_las(Path("tiles", name), village[:300])
    for _ in range(2):
        cli("predict", "tiles", "-o", "tiles/out", "--overwrite")
    found = {path.relative_to("tiles/out").as_posix() for path in Path("tiles/out").rglob("*.la?")}
    assert found == {"a.las", "north/a.las", "b.laz"}


def test_an_output_folder_that_holds_inputs_is_refused(refused, village):
    for name in "site/a.las", "site/2023/a.las":
        write_las(Path(name), village[:300])
    assert "would replace the input" in refused("predict", "site", "-o", "site/2023", "--overwrite")


def test_another_scans_prj_is_not_left_beside_the_output(refused, scan):
    Path("out.prj").write_text("feet")
    assert "out.prj" in refused("predict", scan, "-o", "out.las", "--overwrite")


@pytest.mark.parametrize("name", ["scan.las", "scan.laz", "scan.ply"])
def test_small_parts_on_disk_give_the_same_file(cli, village, monkeypatch, name):
    shuffled = village[np.random.default_rng(0).permutation(len(village))]
    write_ply(Path(name), shuffled.xyz) if "ply" in name else write_las(Path(name), shuffled)
    words = "predict", name, "--confidence", "--height-above-ground", "--tile-size", 40, "-o"
    cli(*words, f"whole.{name}")
    monkeypatch.setattr("pcseg.core.spill.RAM_BYTES", 0)
    monkeypatch.setattr("pcseg.io.streams.BLOCK_BYTES", 50_000)
    for module in "las.records", "ply.scan":
        monkeypatch.setattr(f"pcseg.io.{module}.PART_POINTS", 5_000)
    cli(*words, f"parts.{name}")
    assert Path(f"parts.{name}").read_bytes() == Path(f"whole.{name}").read_bytes()


def test_keep_and_reclassify_all(cli, village):
    codes = np.resize([0, 1, 2, 7, 9, 12, 15, 17, 64], len(village))
    write_las(Path("scan.las"), village, codes=codes)
    for options, kept in {"--keep=2": [2, 7, 9, 12, 15, 17, 64], "--reclassify-all": [7]}.items():
        report = cli("predict", "scan.las", "-o", "out.las", "--overwrite", options).out
        result, stays = codes_in("out.las"), np.isin(codes, kept)
        np.testing.assert_array_equal(result[stays], codes[stays])
        assert (result[~stays] == village.codes[~stays]).mean() > 0.8
        assert "Kept" in report


def test_points_that_keep_a_surveys_own_code_do_not_shape_the_terrain(village, shipped):
    cloud = replace(village, codes=0 * village.codes)
    artefacts = replace(cloud[::3], xyz=cloud.xyz[::3] - [0, 0, 1.2], codes=cloud.codes[::3] + 65)
    both = pcseg.predict(pcseg.Cloud.concatenate([cloud, artefacts]), model=shipped).codes
    np.testing.assert_array_equal(
        both, [*pcseg.predict(cloud, model=shipped).codes, *artefacts.codes]
    )


def test_extra_fields(cli, village):
    write_las(Path("scan.laz"), village, codes=12)
    extras = "--confidence", "--entropy", "--probabilities", "--height-above-ground"
    cli("predict", "scan.laz", "-o", "out.laz", "--write-to", "guess", *extras)
    out = laspy.read("out.laz")
    names = "other", "ground", "vegetation", "building", "noise", "water", "wire", "tower", "bridge"
    probabilities = np.stack([out[f"probability_{name}"] for name in names], axis=1)
    assert (out.classification == 12).all()
    np.testing.assert_allclose(probabilities[out.guess != 7].sum(axis=1), 1, atol=1e-5)
    assert (out.confidence == probabilities.max(axis=1)).mean() > 0.99  # the rest are overruled
    entropy = -(probabilities * np.log(probabilities + 1e-30)).sum(axis=1)
    np.testing.assert_allclose(out.entropy, entropy, atol=1e-4)
    band = 3 + np.digitize(out.height_above_ground, [0.5, 1.5])
    best = np.choose(probabilities.argmax(axis=1), [1, 2, band, 6, 7, 9, 14, 15, 17])
    assert (out.guess == best).mean() > 0.99
    assert np.median(abs(out.height_above_ground[village.codes == 2])) < 0.1


def test_a_prefix_avoids_a_field_that_is_already_there(cli, refused, village):
    write_ply(Path("scan.ply"), village.xyz, confidence=np.ones(len(village), np.uint8))
    assert "--field-prefix" in refused("predict", "scan.ply", "--confidence")
    cli("predict", "scan.ply", "--confidence", "--field-prefix", "new_")
    assert "confidence, classification, new_confidence" in cli("info", "scan.classified.ply").out


def test_non_finite_points_spoil_no_others(village, shipped):
    broken = np.vstack(
        [village.xyz, [[np.nan, 1, 1], [1, np.inf, 1], [9, 9, -np.inf], [1e300] * 3]]
    )
    expected = pcseg.predict(village.xyz, model=shipped).codes
    np.testing.assert_array_equal(
        pcseg.predict(broken, model=shipped).codes, [*expected, 0, 0, 0, 0]
    )


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("missing.las", "missing.las"),
        ("notes.las", "notes.las"),
        ("scan.las --model missing.onnx", "missing.onnx"),
        ("scan.las --model notes.las", "not a pcseg model"),
        ("scan.las -o nowhere/out.las", "nowhere"),
        ("scan.las -o notes.las/out.las", "notes.las"),
        ("scan.las -o out.txt", "out.txt"),
        ("scan.las -o notes.las", "--overwrite"),
        ("scan.las -o scan.las --overwrite", "input"),
        ("scan.las notes.las -o out.las", "folder"),
        ("scan.las --label-field guess", "guess"),
        ("scan.las --write-to=", "--write-to"),
        pytest.param(f"scan.las -o {'x' * 300}.las", "xxx", id="long name"),
        ("scan.las --vegetation-heights 2,1", "--vegetation-heights"),
        ("scan.las --tta 0", "--tta"),
        ("*.laz", "*.laz"),
        ("scan.las --keep ground", "--keep"),
        ("scan.las --tile-size nan", "tile size"),
        ("scan.las --write-to entropy --entropy", "--write-to"),
    ],
)
def test_a_mistake_gets_one_message_and_loses_nothing(refused, scan, words, named):
    Path("notes.las").write_text("no points here")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert named in refused("predict", *words.split())
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


def test_a_damaged_model_is_refused(refused, scan):
    whole = find_model().read_bytes()
    weight = max(ModelFile.read(find_model()).graph.graph.initializer, key=lambda w: w.ByteSize())
    flipped = whole.replace(weight.raw_data, weight.raw_data[::-1])
    for content in (
        b"",
        whole[:1000],
        whole[:-50],
        flipped,
        whole.replace(b"BallQuery", b"BallQuarz"),
    ):
        Path("model.onnx").write_bytes(content)
        assert "model.onnx is damaged" in refused("predict", scan, "--model", "model.onnx")


def test_every_command_finds_the_shipped_model_by_name(cli, scan):
    cli("predict", scan, "--model", "aerial")
    cli("predict", scan.parent / "sc*n.las", "--model", "aerial", "-o", "out")
    cli("export", "aerial")
    assert Path("model.onnx").read_bytes() == find_model().read_bytes()
    assert "kpconv-lite" in cli("info", "aerial").out


def test_a_ply_label_of_7_is_no_noise(tmp_path, village, shipped):
    sevens = write_ply(tmp_path / "a.ply", village.xyz, label=np.full(len(village), 7, np.uint8))
    with open_scan(pcseg.predict(sevens, model=shipped).output) as output:
        assert (output.read().codes == pcseg.predict(village.xyz, model=shipped).codes).all()


def test_demo_reports_the_score_of_its_files(cli, refused):
    report = cli("demo").out
    assert not codes_in("pcseg-demo/village.laz").any()
    cli("eval", "pcseg-demo/village.truth.laz", "--json", "scores.json")
    scores = json.loads(Path("scores.json").read_text())
    miou, ious = scores["miou"], {own["name"]: own["iou"] for own in scores["classes"]}
    assert min(ious["ground"], ious["vegetation"], ious["building"]) > 0.85
    assert Path("pcseg-demo/village.classified.laz.png").exists()
    assert f"mIoU {100 * miou:.1f}" in report
    assert "--overwrite" in refused("demo")


def test_info(cli, village):
    write_las(Path("scan.laz"), village, codes=village.codes, xyz=village.xyz / 0.3048, crs=2994)
    report = cli("info", "scan.laz").out
    assert f"{len(village):,}" in report
    assert f"{(village.codes == 6).sum():,}" in report
    assert "Oregon" in report
    density = float(report.split("Density")[1].split()[0])
    assert density == pytest.approx(len(village) / 90**2, rel=0.15)
    assert "kpconv-lite" in cli("info", find_model()).out


def test_a_cloud_takes_columns_as_laspy_gives_them(scan, shipped):
    las = laspy.read(scan)
    returns = {name: las[name] for name in ("return_number", "number_of_returns")}
    cloud = replace(pcseg.Cloud.from_xyz(las.xyz), **returns, codes=list(las.classification))
    done = pcseg.predict(scan, scan.with_name("out.las"), model=shipped)
    np.testing.assert_array_equal(pcseg.predict(cloud, model=shipped).codes, codes_in(done.output))


@pytest.mark.parametrize(
    "call",
    [
        lambda xyz: pcseg.Cloud.from_xyz(xyz.T),
        lambda xyz: pcseg.predict(xyz[:, :2].tolist()),
        lambda xyz: pcseg.predict(replace(pcseg.Cloud.from_xyz(xyz), withheld=np.zeros(2, bool))),
        lambda xyz: pcseg.predict(xyz, reading=pcseg.ReadOptions(units="yards")),
        lambda _: pcseg.predict_survey("tiles", model=pcseg.load_model()),
        lambda _: pcseg.Options(extras="confidence"),
        lambda _: pcseg.Options(keep=["2"]),
        lambda _: pcseg.ReadOptions(temp_dir="nowhere"),
    ],
)
def test_a_mistake_in_a_call_raises_the_one_error(village, call):
    with pytest.raises(pcseg.PcsegError):
        call(village.xyz[:9])
