"""Folders as one survey, here and on a cluster."""

import os
import shutil
import time
from dataclasses import replace
from pathlib import Path
from threading import Thread

import laspy
import numpy as np
import pyproj
import pytest
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st

import pcseg
from pcseg.survey.levels import level_sets
from pcseg.survey.neighbours import GROUP_POINTS, Placement, find_neighbours, gather
from pcseg.synthetic import generate_scene
from scans import codes_in, write_las, write_ply

UTM = np.array([500_000, 5_600_000, 0])


@pytest.fixture(scope="module")
def town(village):
    return replace(village, xyz=village.xyz + UTM)


@pytest.fixture(scope="module")
def whole(town, shipped):
    return pcseg.predict(replace(town, codes=0 * town.codes), model=shipped).codes


def quarters(cloud, buffer=0):
    x, y, _ = (cloud.xyz - UTM - 43.005).T
    return {
        f"{east}{north}.laz": np.flatnonzero((x * east > -buffer) & (y * north > -buffer))
        for east in (1, -1)
        for north in (1, -1)
    }


def agreement(town, whole, cuts):
    hits = [codes_in(f"out/{name}") == whole[rows] for name, rows in cuts.items()]
    return np.concatenate(hits).mean()


@pytest.fixture(params=["as one group", "file by file"])
def grouped(request, monkeypatch):
    if request.param == "file by file":
        monkeypatch.setattr("pcseg.survey.neighbours.GROUP_POINTS", 1)


def test_heights_under_a_wide_roof_do_not_show_the_cuts(cli, grouped):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-60, 60, (2, 100_000))
    roof, bush = (
        (abs(x - 8) < 30) & (abs(y + 5) < 30),
        (np.hypot(x, y - 40) < 4) & (x * 99 % 1 < 0.7),
    )
    z = np.where(roof, 14, 0.15 * x + 0.1 * y + bush * rng.uniform(0.2, 3, len(x)))
    cloud = pcseg.Cloud.from_xyz(
        np.column_stack([x, y, z + rng.normal(0, 0.02, len(x))]) + UTM + 43
    )
    for name, rows in (cuts := quarters(cloud)).items():
        write_las(Path("tiles", name), cloud[rows], crs=32631)
    cli("predict", write_las(Path("one.laz"), cloud, crs=32631), "--height-above-ground")
    cli("predict", "tiles", "-o", "out", "--height-above-ground")
    one = laspy.read("one.classified.laz")
    assert abs(one.height_above_ground - (z - 0.15 * x - 0.1 * y))[roof].max() < 0.5
    for name, rows in cuts.items():
        quarter = laspy.read(f"out/{name}")
        assert abs(quarter.height_above_ground - one.height_above_ground[rows]).max() < 0.1
        assert (quarter.classification == one.classification[rows]).mean() > 0.999


def test_tiles_may_hold_a_field_at_different_depths(cli, town):
    model = Path(__file__).parents[1] / "stored/1/bands"
    intensity = town.codes.astype(np.uint16) * 20 + 30
    cli("predict", write_las(Path("one.laz"), town, intensity=intensity), "--model", model)
    for number, (name, rows) in enumerate((cuts := quarters(town)).items()):
        write_las(Path("tiles", name), town[rows], intensity=intensity[rows] << number % 2 * 8)
    cli("predict", "tiles", "-o", "out", "--model", model)
    assert agreement(town, codes_in("one.classified.laz"), cuts) > 0.999


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.integers(0, 70)), max_size=30))
def test_each_file_is_in_one_group_of_a_bounded_size(files):
    prints = {
        Path(str(n)): Placement("a", np.array([x, y, x + 1, y + 1], float), millions * 10**6)
        for n, (x, y, millions) in enumerate(files)
    }
    groups = list(gather(prints, find_neighbours(prints, margin=1, reach=1)))
    assert sorted(path for group in groups for path in group) == sorted(prints)
    assert all(len(g) == 1 or sum(prints[p].points for p in g) <= GROUP_POINTS for g in groups)


@pytest.mark.parametrize(("crs", "buffer"), [(32631, 0), (32631, 10), (None, 0)])
def test_a_scene_cut_into_four_gets_the_labels_of_the_whole(cli, grouped, town, whole, crs, buffer):
    for name, rows in (cuts := quarters(town, buffer)).items():
        write_las(Path("tiles", name), town[rows], crs=crs)
    cli("predict", "tiles", "-o", "out")
    assert agreement(town, whole, cuts) >= 0.998


def test_flight_strips_share_their_context_however_they_state_their_crs(cli, town, whole):
    cuts = {f"{n}.laz": np.arange(n, len(town), 3) for n in range(3)}
    write_las(Path("strips/0.laz"), town[cuts["0.laz"]], crs=32631)
    write_las(Path("strips/1.laz"), town[cuts["1.laz"]], crs=32631, point_format=1)
    write_las(Path("strips/2.laz"), town[cuts["2.laz"]])
    Path("strips/2.prj").write_text(pyproj.CRS(32631).to_wkt("WKT1_ESRI"))
    cli("predict", "strips/*.laz", "-o", "out")
    assert agreement(town, whole, cuts) >= 0.998


def test_a_header_with_wrong_bounds_costs_no_context(cli, town, whole):
    for name, rows in (cuts := quarters(town)).items():
        path = write_las(Path("tiles", name), town[rows], crs=32631)
        path.write_bytes((data := path.read_bytes())[:179] + bytes(48) + data[227:])
    cli("predict", "tiles", "-o", "out")
    assert agreement(town, whole, cuts) >= 0.998


@pytest.mark.parametrize("systems", [(None, None), (32631, 32632), (32631, None)])
def test_separate_scenes_do_not_mix(cli, town, whole, systems):
    write_las(Path("rooms/a.laz"), town, crs=systems[0])
    write_las(Path("rooms/b.laz"), town, crs=systems[1], xyz=town.xyz + np.array([3, 2, -4]))
    said = cli("predict", "rooms", "-o", "out").err
    assert ("taken alone" in said) == (systems == (None, None))
    np.testing.assert_array_equal(codes_in("out/a.laz"), whole)


@pytest.mark.parametrize("step", [-0.15, -1, 45])
def test_two_epochs_do_not_bury_each_other(cli, grouped, town, whole, step):
    again = generate_scene(36, size=90, density=3)
    write_las(Path("years/2020/a.laz"), town, crs=32631)
    write_las(Path("years/2021/a.laz"), again, crs=32631, xyz=again.xyz + UTM + [0, 0, step])
    assert f"{abs(step):.2f}"[:-1] in cli("predict", "years", "-o", "out").err
    np.testing.assert_array_equal(codes_in("out/2020/a.laz"), whole)


def test_a_tile_in_another_vertical_datum_is_no_context(cli, town):
    west = town.xyz[:, 0] < UTM[0] + 40
    write_las(Path("tiles/west.laz"), town[west], crs=32631)
    write_las(Path("tiles/east.laz"), town[~west], crs=32631, xyz=town.xyz[~west] - [0, 0, 45])
    assert "lower" in cli("predict", "tiles", "-o", "out").err
    cli("predict", "tiles/west.laz", "-o", "alone.laz")
    np.testing.assert_array_equal(codes_in("out/west.laz"), codes_in("alone.laz"))


@pytest.mark.parametrize("buffer", [0, 10])
def test_tiles_of_a_steep_slope_are_level_with_each_other(cli, town, buffer):
    steep = replace(town, xyz=town.xyz + np.outer(town.xyz[:, 0] - UTM[0], [0, 0, 1]))
    for name, rows in quarters(town, buffer).items():
        write_las(Path("tiles", name), steep[rows], crs=32631)
    assert "labelled without" not in cli("predict", "tiles", "-o", "out").err


def test_noise_does_not_part_tiles_that_have_no_crs(cli, town):
    for name, rows in quarters(town).items():
        xyz, stray = town.xyz[rows], np.arange(len(rows)) == 0
        xyz[stray] = 2 * UTM + [86, 86, 0] - xyz.mean(axis=0)
        write_las(Path("tiles", name), town[rows], xyz=xyz, codes=7 * stray)
    assert "taken alone" not in cli("predict", "tiles", "-o", "out").err


def test_scoring_a_folder_sees_the_same_context(town, tmp_path, shipped):
    for name, rows in quarters(town).items():
        write_las(tmp_path / "tiles" / name, town[rows], codes=town.codes[rows])
    one = pcseg.evaluate(write_las(tmp_path / "one.laz", town, codes=town.codes), model=shipped)
    four = pcseg.evaluate(tmp_path / "tiles", model=shipped)
    assert abs(one.confusion - four.confusion).sum() < 0.002 * len(town)


corners = st.tuples(st.integers(0, 40), st.integers(0, 40), st.integers(1, 12), st.integers(1, 12))


@given(st.lists(st.tuples(st.sampled_from(["", "a", "b"]), corners), max_size=7))
def test_neighbours_are_mutual_near_and_of_one_frame(files):
    prints = {
        Path(str(n)): Placement(frame, np.array([x, y, x + width, y + height], float))
        for n, (frame, (x, y, width, height)) in enumerate(files)
    }
    found = find_neighbours(prints, margin=1, reach=10)
    for path, (frame, own, _) in prints.items():
        for other, (other_frame, theirs, _) in prints.items():
            sides = np.minimum(own[2:], theirs[2:]) - np.maximum(own[:2], theirs[:2])
            near = other != path and frame == other_frame and sides.min() >= -10
            assert (other in found[path]) == (path in found[other])
            assert (other in found[path]) == near if frame else near or other not in found[path]
            if not frame and sides.clip(0).prod() > 0.05 * (own[2:] - own[:2]).prod():
                assert other not in found[path]


@pytest.fixture
def tiles(tmp_path, town):
    for name, rows in quarters(town[::20]).items():
        write_las(tmp_path / "tiles" / name, town[::20][rows], crs=32631)
    return tmp_path / "tiles"


def test_a_bad_file_stops_only_itself(attempt, tiles):
    Path("tiles/notes.las").write_text("no points here")
    Path("tiles/11.laz").write_bytes(Path("tiles/11.laz").read_bytes()[:-900])
    write_ply(Path("tiles/empty.ply"), np.empty((0, 3)))
    outcome = attempt("predict", "tiles", "-o", "out", "--quiet")
    assert all(word in outcome.status for word in ("2 of 6", "notes.las", "11.laz"))
    assert outcome.out == outcome.err == ""
    written = {path.name for path in Path("out").iterdir()}
    assert written == {"-11.laz", "1-1.laz", "-1-1.laz", "empty.ply", ".pcseg-manifest"}


def test_a_second_run_skips_only_what_is_finished(cli, attempt, tiles, town):
    words = "predict", "tiles", "-o", "out"
    cli(*words)
    before = {path: path.read_bytes() for path in Path("out").glob("*.laz")}
    Path("out/11.laz").unlink()
    assert "1 labelled, 3 skipped" in cli(*words, "--threads", 1).out
    assert {path: path.read_bytes() for path in Path("out").glob("*.laz")} == before

    assert "4 of 4" in attempt(*words, "--keep", 2).status
    write_las(Path("tiles/11.laz"), town[:50], crs=32631)
    Path("out/-11.laz").write_text("edited by hand")
    refusal = attempt(*words).status
    assert "2 of 4" in refusal and refusal.count("--overwrite") == 2
    assert "11.laz as that is now" in refusal and "-11.laz: has been changed" in refusal
    assert Path("out/-11.laz").read_text() == "edited by hand"
    assert "4 labelled" in cli(*words, "--overwrite").out


def test_another_input_of_the_same_size_and_time_is_not_finished(cli, attempt, town):
    for year, shift in ("2020", 0), ("2021", 500):
        os.utime(write_las(Path(year, "a.las"), town[:99], xyz=town.xyz[:99] + shift), (9, 9))
    cli("predict", "2020", "-o", "out")
    assert "--overwrite" in attempt("predict", "2021", "-o", "out").status


def test_a_kill_just_after_an_output_appears_costs_nothing(cli, tiles, monkeypatch):
    def replace_and_die(draft, target):
        os.replace(draft, target)  # noqa: PTH105
        if target.suffix == ".laz":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace_and_die)
        pcseg.predict_survey("tiles", "out", options=pcseg.Options(threads=1))
    assert "3 labelled, 1 skipped" in cli("predict", "tiles", "-o", "out").out


@pytest.mark.parametrize("inputs", ["tiles", "tiles/11.laz"])
def test_an_output_that_another_run_writes_meanwhile_stays(attempt, tiles, monkeypatch, inputs):
    monkeypatch.setattr(
        "pcseg.prediction.pipeline.settle", lambda *_: Path("out/11.laz").write_text("theirs")
    )
    assert "--overwrite" in attempt("predict", inputs, "-o", "out/").status
    assert Path("out/11.laz").read_text() == "theirs"


def test_a_deleted_output_is_redone_with_its_picture(cli, tiles):
    cli(*(words := ("predict", "tiles", "-o", "out", "--preview")))
    Path("out/11.laz").unlink()
    assert "1 labelled, 3 skipped" in cli(*words).out


def test_earlier_outputs_are_no_inputs(cli, tiles):
    Path("tiles/out").mkdir()
    cli("predict", "tiles", "-o", "tiles/out")
    for inputs in "tiles", "tiles/**/*.laz":
        assert "0 labelled, 4 skipped" in cli("predict", inputs, "-o", "tiles/out").out
    cli("predict", *Path("tiles").glob("*.laz"))
    assert "0 labelled, 4 skipped" in cli("predict", *Path("tiles").glob("*.laz")).out


def test_a_folder_of_other_scans_is_not_hidden_by_an_output(cli, tiles, town):
    write_las(Path("tiles/mine/own.laz"), town[:50])
    cli("predict", "tiles/11.laz", "-o", "tiles/mine/")
    assert "6 labelled" in cli("predict", "tiles", tiles / "11.laz", "-o", "out").out


def test_a_full_temporary_disk_stops_the_run(refused, tiles, monkeypatch):
    monkeypatch.setattr("pcseg.survey.neighbours.GROUP_POINTS", 1)

    def save(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", save)
    assert "No space" in refused("predict", "tiles", "-o", "out")


def test_too_little_room_for_a_group_stops_the_run(refused, tiles, monkeypatch):
    monkeypatch.setattr("pcseg.prediction.reading.BYTES_PER_POINT", 2**50)
    assert "--temp-dir" in refused("predict", "tiles", "-o", "out")


def test_a_run_called_aerial_does_not_replace_the_default_model(cli, tiles):
    stored = Path(__file__).parents[1] / "stored/1/pointnet2"
    shutil.copytree(stored, "aerial", copy_function=shutil.copyfile)  # Wine lacks copy2's call
    cli("predict", "tiles", "-o", "out", "--probabilities")
    assert "probability_water" in cli("info", "out/11.laz").out


def test_two_epochs_of_many_tiles_are_two_scenes():
    paths = [Path(f"{tile}-{year}") for tile in range(5) for year in (2020, 2021)]
    steps = {path: {paths[n ^ 1]: 1 - 2 * (n % 2)} for n, path in enumerate(paths)}
    assert level_sets(paths, steps) == [paths[::2], paths[1::2]]


def test_the_temporary_folder_is_left_empty(cli, refused, tiles, monkeypatch):
    monkeypatch.setattr("pcseg.core.spill.RAM_BYTES", 0)
    assert "--temp-dir" in refused("predict", "tiles/11.laz", "--temp-dir", "scratch")
    Path("scratch").mkdir()
    cli("predict", "tiles", "--temp-dir", "scratch")
    assert not list(Path("scratch").iterdir())


def test_a_cluster_that_loses_a_worker_gives_the_same_files(tmp_path, tiles, monkeypatch):
    monkeypatch.setattr("pcseg.survey.neighbours.GROUP_POINTS", 1)
    local = pcseg.predict_survey(tiles, tmp_path / "local")
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        processes, killed = client.run(os.getpid), []

        def kill_a_worker_that_is_labelling():
            deadline = time.monotonic() + 120
            while not killed and time.monotonic() < deadline:
                busy = client.processing()
                for worker in [w for w in busy if any("label" in task for task in busy[w])][:1]:
                    killed.append(os.kill(processes[worker], 9))
                time.sleep(0.005)

        (killer := Thread(target=kill_a_worker_that_is_labelling)).start()
        remote = pcseg.predict_survey(tiles, tmp_path / "far", scheduler=cluster.scheduler_address)
        killer.join()
    assert killed and not remote.failed and len(remote.labelled) == 4
    for source, prediction in local.labelled.items():
        assert remote.labelled[source].output.read_bytes() == prediction.output.read_bytes()
