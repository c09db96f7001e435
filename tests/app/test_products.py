"""Rasters and footprints, read back with GDAL's own drivers."""

import os
import shutil
import struct
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pyogrio.raw
import pyproj
import pytest
import rasterio
import shapely
from distributed import LocalCluster

import pcseg
from references import triangulated
from scans import write_las, write_ply

UTM = np.array([500_000, 5_600_000, 0])
HALL = shapely.affinity.rotate(shapely.box(35, 40, 65, 58), 25)  # across both cuts
RASTERS = "dtm", "dsm", "chm", "hillshade"


def level(x, y):
    return 100 + 0.1 * x + 0.05 * y


@pytest.fixture(scope="module")
def site():
    """100 m of slope with a hall 8 m high, a pond that gave no returns, a tree and noise."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 100, (2, 60_000)).round(2)
    x, y = (axis[np.hypot(x - 50, y - 82) > 12] for axis in (x, y))
    is_tree = (np.hypot(x - 20, y - 20) < 5) & (rng.random(len(x)) < 0.8)
    codes = np.select([shapely.contains_xy(HALL, x, y), is_tree, x * 100 % 97 < 1], [6, 5, 18], 2)
    z = level(x, y) + np.select([codes == 6, codes == 5, codes == 18], [8, 15, 300], 0)
    cloud = pcseg.Cloud.from_xyz(np.column_stack([x, y, z + rng.normal(0, 0.02, len(x))]) + UTM)
    return replace(cloud, xyz=cloud.xyz.round(2), codes=codes.astype(np.uint8))


def save(name, cloud, crs=32631, **more):
    return write_las(Path(name), cloud, codes=cloud.codes, crs=crs, **more)


def save_quarters(cloud, buffer=0, crs=32631):
    x, y, _ = (cloud.xyz - (cloud.bounds[0] + 0.49005 * np.ptp(cloud.bounds, axis=0))).T
    for east, north in (1, 1), (1, -1), (-1, 1), (-1, -1):
        own = cloud[(x * east > -buffer) & (y * north > -buffer)]
        save(f"tiles/{east}{north}.laz", own, crs, scales=0.01)


def read(path):
    """The values, and the x and y of their centres."""
    with rasterio.open(path) as raster:
        rows, columns = np.indices(raster.shape) + 0.5
        left, top, side = raster.bounds.left, raster.bounds.top, raster.res[0]
        values = raster.read(1, masked=True).astype(float).filled(np.nan)
    return values, left + columns * side, top - rows * side


def at(path, x, y):
    with rasterio.open(path) as raster:
        return next(raster.sample([(x, y)]))[0]


def buildings(folder):
    about, _, shapes, columns = pyogrio.raw.read(f"{folder}/buildings.gpkg")
    return shapely.from_wkb(shapes), dict(zip(about["fields"], columns, strict=True))


def test_each_product_of_a_known_site(cli, site):
    withheld = np.arange(len(site)) % 50 == 0
    save("site.laz", site, withheld=withheld, xyz=site.xyz - np.outer(withheld, [0, 0, 30]))
    assert "Resolution: 0.5 metres" in cli("products", "site.laz", "-o", "out").out
    dtm, x, y = read("out/dtm/site.tif")
    assert (x.min(), y.max(), dtm.shape) == (UTM[0] + 0.25, UTM[1] + 99.75, (200, 200))
    assert np.isfinite(dtm[2:-2, 2:-2]).all()
    assert np.nanmax(np.abs(dtm - level(x - UTM[0], y - UTM[1]))) < 0.1

    seen = site.xyz[~withheld & (site.codes != 18)]
    rows, columns = ((seen[:, :2] - UTM[:2] - [0, 100]) * [2, -2]).astype(int).T[::-1]
    np.maximum.at(tops := np.zeros((201, 201)), (rows, columns), seen[:, 2])
    dsm, hit = read("out/dsm.vrt")[0], tops[:-1, :-1] > 0
    np.testing.assert_allclose(dsm[hit], tops[:-1, :-1][hit], atol=1e-4)
    np.testing.assert_allclose(read("out/chm.vrt")[0], (dsm - dtm).clip(0), atol=1e-4)
    for place, height in ((20, 20), 15), ((50, 50), 8), ((50, 82), 0):
        around = np.hypot(x - UTM[0] - place[0], y - UTM[1] - place[1]) < 3
        assert np.median(read("out/chm.vrt")[0][around]) == pytest.approx(height, abs=0.1)
    normal, sun = np.array([-0.1, -0.05, 1]), np.array([-0.5, 0.5, 0.5**0.5])
    light = 1 + 254 * normal @ sun / np.linalg.norm(normal)
    assert np.nanmedian(read("out/hillshade.vrt")[0]) == pytest.approx(light, abs=1)
    for name in RASTERS:
        with rasterio.open(f"out/{name}/site.tif") as raster:
            structure = raster.tags(ns="IMAGE_STRUCTURE")
            assert (structure["LAYOUT"], structure["COMPRESSION"]) == ("COG", "DEFLATE")
            assert raster.dtypes == (("uint8",) if name == "hillshade" else ("float32",))
            assert raster.crs.to_epsg() == 32631

    [outline], columns = buildings("out")
    assert outline.hausdorff_distance(shapely.affinity.translate(HALL, *UTM[:2])) < 0.5
    assert len(outline.exterior.coords) == 5, outline.wkt
    assert columns["area"] == pytest.approx(outline.area, abs=0.01)
    assert columns["height"] == pytest.approx(8, abs=0.2)
    assert columns["points"] == pytest.approx(((site.codes == 6) & ~withheld).sum(), rel=0.01)


@pytest.mark.parametrize(("group_points", "buffer"), [(10**9, 0), (1, 0), (1, 10)])
def test_four_files_give_what_one_does(cli, site, monkeypatch, group_points, buffer):
    monkeypatch.setattr("pcseg.survey.neighbours.GROUP_POINTS", group_points)
    save_quarters(site, buffer)
    cli("products", save("one.laz", site, scales=0.01), "-o", "one")
    cli("products", "tiles", "-o", "four")
    for name in RASTERS:
        np.testing.assert_allclose(read(f"four/{name}.vrt"), read(f"one/{name}.vrt"), 0, 1e-4)
    ([outline], columns), ([expected], figures) = buildings("four"), buildings("one")
    assert outline.hausdorff_distance(expected) < 0.01 and columns["points"] == figures["points"]


def test_a_notch_in_the_scan_has_no_data_and_strays_do_not_widen_it(cli, site):
    x, y, _ = (site.xyz - UTM).T
    cloud = site[(x < 70) | (y > 30)]
    cloud.xyz[:3, :2] -= [[9e4, 0], [0, 4e4], [-3e4, 7e4]]
    assert "3 points lie far" in cli("products", save("l.laz", cloud), "-o", "out").err
    for name in RASTERS:
        values, x, y = read(f"out/{name}.vrt")
        assert values.shape == (200, 200)
        assert np.isnan(values[(x > UTM[0] + 73) & (y < UTM[1] + 27)]).all()
        assert np.isfinite(values[5:135, 5:-5]).all()


def test_a_lake_with_gaps_in_its_shore_has_no_holes(cli, site):
    x, y, _ = (site.xyz - UTM).T
    inlets = ((np.abs(x - 40) < 3) & (y > 50)) | ((np.abs(y - 60) < 3) & (x > 50))
    cli("products", save("a.laz", site[(np.hypot(x - 50, y - 50) > 35) & ~inlets]), "-o", "out")
    dtm, x, y = read("out/dtm.vrt")
    assert np.isfinite(dtm[np.hypot(x - UTM[0] - 50, y - UTM[1] - 50) < 35]).all()


@pytest.mark.parametrize("crs", [2994, 4326, 3857])
def test_the_outputs_are_in_the_scans_own_system(cli, site, crs):
    move = pyproj.Transformer.from_crs(32610, crs, always_xy=True).transform
    unit, origin = 0.3048 if crs == 2994 else 1, UTM - [0, 600_000, 0]
    x, y, z = (site.xyz - UTM + origin).T
    scales = [1e-8, 1e-8, 0.001] if crs == 4326 else 0.001
    save("a.laz", site, crs, xyz=np.column_stack([*move(x, y), z / unit]), scales=scales)
    cli("products", "a.laz", "-o", "out")
    with rasterio.open("out/dtm.vrt") as raster:
        assert raster.crs.to_epsg() == crs
        assert f"{raster.res[0]:e}"[:8] in ("1.000000", "2.000000", "5.000000")
    for place, height in ((20, 20), 15), ((50, 50), 8):
        own = move(*origin[:2] + place)
        assert at("out/dtm.vrt", *own) * unit == pytest.approx(level(*place), abs=0.15)
        assert at("out/chm.vrt", *own) * unit == pytest.approx(height, abs=0.2)
    [outline], columns = buildings("out")
    assert outline.contains(shapely.Point(own))
    assert columns["area"] * unit**2 == pytest.approx(HALL.area, rel=0.03)
    assert columns["height"] * unit == pytest.approx(8, abs=0.2)
    assert pyproj.CRS(pyogrio.read_info("out/buildings.gpkg")["crs"]).to_epsg() == crs


@pytest.mark.parametrize("projection", ["a code for metres", "user-defined"])
def test_geotiff_keys_in_feet(cli, site, projection):
    keys = [(1024, 0, 1, 1), (3072, 0, 1, 32631), (3076, 0, 1, 9002)]
    if projection == "user-defined":
        keys[1:2] = (2048, 0, 1, 4326), (3072, 0, 1, 32767), (3074, 0, 1, 32767), (3075, 0, 1, 1)
        keys += [(key, 34736, 1, n) for n, key in enumerate([3080, 3081, 3082, 3083, 3092])]
    scan = laspy.read(save("a.las", site[::9], None, xyz=site.xyz[::9] / 0.3048, point_format=1))
    scan.vlrs += [
        laspy.VLR("LASF_Projection", 34735, "", np.uint16([(1, 1, 0, len(keys)), *keys]).tobytes()),
        laspy.VLR("LASF_Projection", 34736, "", struct.pack("<5d", 3, 0, 5e5 / 0.3048, 0, 0.9996)),
    ]
    scan.write("a.las")
    cli("products", "a.las", "-o", "out", "--make", "dtm")
    with rasterio.open("out/dtm/a.tif") as raster:
        back = pyproj.Transformer.from_crs(raster.crs.to_wkt(), 32631, always_xy=True)
        np.testing.assert_allclose(back.transform(*raster.bounds[:2]), UTM[:2], rtol=0, atol=2)


def test_a_ply_with_no_crs_and_an_odd_name(cli, site):
    name = "a&b 'é' [1]"
    write_ply(Path(f"in/sub/{name}.classified.ply"), site.xyz - UTM, label=site.codes)
    write_ply(Path(f"in/sub/{name}.ply"), site.xyz - UTM)  # what it was labelled from
    told = cli("products", "in", "-o", "out", "--resolution", 2)
    assert "1 made" in told.out and f"{name}.ply: passed over" in told.err
    assert Path(f"out/dtm/sub/{name}.classified.tif").exists()
    assert at(Path("out").rename("moved") / "dtm.vrt", 51, 51) == pytest.approx(107.65, abs=0.1)


def test_a_rerun_makes_only_what_is_missing_or_out_of_date(cli, attempt, refused, site):
    def times():
        return {path: path.stat().st_mtime_ns for path in Path("out").rglob("*") if path.is_file()}

    save_quarters(site[::3])
    shutil.move("tiles/11.laz", "late.laz")
    cli("products", "tiles", "-o", "out")
    before = times()
    assert "0 made, 3 skipped" in cli("products", "tiles", "-o", "out").out
    assert times() == before
    Path("out/dsm/1-1.tif").unlink()
    assert "1 made, 2 skipped" in cli("products", "tiles", "-o", "out").out
    shutil.move("late.laz", "tiles/11.laz")
    assert "4 made" in cli("products", "tiles", "-o", "out").out
    assert buildings("out")[1]["area"] == pytest.approx([HALL.area], rel=0.05)
    corrected = laspy.read("tiles/11.laz")
    corrected.classification[corrected.classification == 6] = 1
    corrected.write("tiles/11.laz")
    assert "4 made" in cli("products", "tiles", "-o", "out").out
    assert buildings("out")[1]["area"] < 0.8 * HALL.area

    others = *Path("tiles").glob("*-*"), save("other/11.laz", site[::9])
    assert "is not of" in attempt("products", *others, "-o", "out").status
    assert "other options" in refused("products", "tiles", "-o", "out", "--resolution", 5)
    for edited in Path("out/dtm/11.tif"), Path("out/buildings.gpkg"):
        edited.write_bytes(b"a day's work")
        assert "has been changed" in attempt("products", "tiles", "-o", "out").status
        assert edited.read_bytes() == b"a day's work"
    assert "4 made" in cli("products", "tiles", "-o", "out", "--overwrite").out


def test_a_rerun_never_leaves_a_hole_in_a_delivery(cli, attempt, refused, site):
    save_quarters(site[::3])
    cli("products", "tiles", "-o", "out")
    whole = read("out/dtm.vrt")[0]
    assert "Name all the scans" in refused("products", "tiles/11.laz", "-o", "out")
    os.utime("out/hillshade/11.tif", (0, 0))
    Path("tiles/-1-1.laz").write_bytes(b"LASF")
    assert "2 of 4 files failed" in attempt("products", "tiles", "-o", "out").status
    assert np.isfinite(read("out/dtm.vrt")[0]).sum() > 0.99 * np.isfinite(whole).sum()
    assert np.isfinite(read("out/hillshade.vrt")[0]).mean() > 0.9
    Path("tiles/-1-1.laz").unlink()
    Path("out/hillshade/11.tif").unlink()
    assert "-1-1.laz: is gone" in cli("products", "tiles", "-o", "out").err
    assert np.isfinite(read("out/dtm.vrt")[0]).mean() < 0.8


def test_rasters_of_two_runs_get_one_resolution(cli, site):
    save("tiles/dense.laz", site)
    save("tiles/sparse.laz", site[::30], xyz=np.add(site.xyz[::30], [2000, 0, 0]))
    for inputs in ["tiles/dense.laz"], ["tiles/sparse.laz", "--overwrite"], ["tiles"]:
        cli("products", *inputs, "-o", "out", "--make", "dtm")
    for east in 0, 2000:
        height = at("out/dtm.vrt", UTM[0] + east + 20, UTM[1] + 70)
        assert height == pytest.approx(level(20, 70), abs=0.2)


def test_what_a_gis_leaves_behind_does_not_spoil_a_rerun(cli, site, monkeypatch):
    def locked(draft, target, replace=Path.replace):
        if target.name == "a.tif":
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    words = "products", save("a.laz", site[::9]), "-o", "out", "--make", "dtm"
    cli(*words)
    for name in "out/dtm.vrt", "out/dtm.vrt.ovr", "out/dtm/a.tif.ovr", "out/dtm/a.tif.aux.xml":
        with Path(name).open("ab") as file:
            file.write(b" ")
    save("a.laz", site[::9], xyz=np.add(site.xyz[::9], [0, 0, 50]))
    with monkeypatch.context() as windows, pytest.raises(pcseg.PcsegError, match="close it"):
        windows.setattr(Path, "replace", locked)
        pcseg.make_products("a.laz", "out", make=["dtm"])
    cli(*words)
    assert not [*Path("out").rglob("*.ovr"), *Path("out").rglob("*.xml")]
    assert at("out/dtm.vrt", *UTM[:2] + 20) == pytest.approx(level(20, 20) + 50, abs=0.2)


def test_an_unlabelled_tile_gets_no_terrain_from_its_neighbours(attempt, site):
    middle = (np.abs(site.xyz - UTM - [20, 50, 0])[:, :2] < 10).all(axis=1)
    save("in/around.laz", site[~middle])
    write_las(Path("in/raw.laz"), site[middle], codes=1, crs=32631)
    assert "raw.laz: has no classes" in attempt("products", "in", "-o", "out").status
    assert [path.name for path in Path("out/dtm").glob("*.tif")] == ["around.tif"]


def test_a_surveys_own_codes_are_left_out_unless_asked_for(cli, site):
    scan = write_las(Path("a.laz"), site, codes=np.where(site.codes == 18, 65, site.codes))
    assert "codes from 64" in cli("products", scan, "-o", "clean", "--make", "chm").err
    cli("products", scan, "-o", "all", "--make", "chm", "--ignore", "7,18")
    cli("products", scan, "-o", "bare", "--make", "chm", "--ignore", "3-5,65")
    tops = [np.nanmax(read(f"{folder}/chm.vrt")[0]) for folder in ("clean", "all", "bare")]
    assert tops == pytest.approx([15, 300, 8], abs=0.3)


def test_bad_files_do_not_stop_the_others(attempt, site):
    save("in/good.laz", site[::9])
    save("in/empty.laz", site[:0])
    save("in/noise.laz", site[site.codes == 18])
    Path("in/damaged.laz").write_bytes(b"LASF")
    outcome = attempt("products", "in", "-o", "out")
    assert "2 of 3 files failed" in outcome.status and "empty.laz" in outcome.err
    assert np.isfinite(read("out/dtm.vrt")[0]).mean() > 0.9


def test_a_mistake_gets_one_message(cli, refused, site):
    def message(*words):
        return refused("products", *words, "-o", "out")

    scan = save("a.laz", site[::9])
    for resolution in "0", "-1", "1e-9", "1e9", "nan", "inf":
        assert "give 0.01 to 100 metres" in message(scan, "--resolution", resolution)
    wide = save("wide.laz", site[::9], xyz=(site.xyz[::9] - UTM) * [9, 9, 1] + UTM)
    assert "coarser --resolution" in message(wide, "--resolution", 0.01)
    vast = save("vast.laz", site[::9], xyz=(site.xyz[::9] - UTM) * [1e5, 1e5, 1], scales=1)
    assert "spread over" in message(vast)
    assert "choose from" in message(scan, "--make", "dem")
    assert "differ in their CRS" in message(scan, save("b.laz", site[::9], 32632))
    datums = [save(f"{n}.laz", site[::9], f"EPSG:32631+{n}") for n in (5720, 5773)]
    assert "EGM96" in message(*datums)
    assert "one name" in message(scan, save("a.las", site[::9]))
    assert "no points" in message(save("empty.laz", site[:0]))
    assert "no labels" in message(write_ply(Path("a.ply"), site.xyz))
    for name, cloud in (
        ("roof.laz", site[site.codes == 6]),
        ("point.laz", site[site.codes == 2][:1]),
    ):
        assert f"{name}: has no ground" in message(save(name, cloud))
    assert not list(Path("out").rglob("*.*"))
    cli("products", "roof.laz", "-o", "out", "--make", "dsm,buildings")
    assert np.isnan(buildings("out")[1]["height"]).all()


def test_without_the_extra_there_is_one_message_and_the_demo_still_runs(tmp_path):
    script = """
import sys
sys.modules.update(rasterio=None, shapely=None, pyogrio=None)
import pcseg.cli
for words in "products a.laz -o out", "review a.laz -o out", "demo -q":
    sys.argv[1:] = words.split()
    try:
        pcseg.cli.main()
    except SystemExit as ending:
        print("Status:", ending.code)
"""
    out = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert out.count('pip install ".[gis]"') == 3 and out.endswith("Status: 0\n")


def test_a_cluster_gives_the_same_outputs(cli, site, monkeypatch):
    monkeypatch.setattr("pcseg.survey.neighbours.GROUP_POINTS", 1)
    save_quarters(site[::5])
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **settings) as cluster:
        for command in "products", "review":
            cli(command, "tiles", "-o", "here")
            cli(command, "tiles", "-o", "far", "--scheduler", cluster.scheduler_address)
    for path in Path("here").glob("*/*.tif"):
        assert Path("far", *path.parts[1:]).read_bytes() == path.read_bytes()
    for layer in "buildings.gpkg", "places.gpkg":
        here, far = (pyogrio.raw.read(f"{folder}/{layer}")[2] for folder in ("here", "far"))
        assert list(here) == list(far)


def test_a_real_village(cli, data):
    scan = laspy.read(source := data / "validation/fr_village/bat.laz")
    cli("products", source, "-o", "out")
    ground, roof = (scan.xyz[scan.classification == code] for code in (2, 6))
    dtm, x, y = read("out/dtm.vrt")
    expected = triangulated(ground, x, y)
    assert np.isfinite(dtm).sum() > 0.99 * np.isfinite(expected).sum()
    assert np.nanmean((dtm - expected) ** 2) ** 0.5 < 0.005
    outlines = shapely.union_all(buildings("out")[0])
    assert shapely.contains_xy(outlines, *roof.T[:2]).mean() > 0.95
    assert shapely.contains_xy(outlines, *ground.T[:2]).mean() < 0.02
