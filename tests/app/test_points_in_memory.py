"""A caller's LasData and arrays get the labels of their file, and stay as they are."""

import pickle
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest
from laspy.vlrs.vlrlist import VLRList

import pcseg
from pcseg.io import open_points, open_scan
from scans import write_las

FOOT = 0.3048
OREGON_FEET = 2994
OPTIONS = pcseg.Options(trust=[6], relabel=[12], remap={4: 3}, extras=["height_above_ground"])
PDAL_NAMES = {
    "X": "x",
    "Y": "y",
    "Z": "z",
    "Intensity": "intensity",
    "ReturnNumber": "return_number",
    "NumberOfReturns": "number_of_returns",
    "Classification": "classification",
    "Withheld": "withheld",
    "Infrared": "nir",
}


@pytest.fixture
def scan(tmp_path, village):
    plot, rng = village[::5], np.random.default_rng(0)
    return write_las(
        tmp_path / "scan.las",
        plot,
        xyz=plot.xyz / FOOT + [600_000, 800_000, 0],
        crs=OREGON_FEET,
        point_format=8,
        codes=np.where(rng.random(len(plot)) < 0.2, rng.choice([7, 9, 12], len(plot)), plot.codes),
        withheld=rng.random(len(plot)) < 0.05,
        intensity=plot.codes.astype(np.uint16) * 20 + 30,
        nir=rng.integers(0, 2**16, len(plot)),
    )


def as_pdal_gives(las):
    return np.rec.fromarrays([np.array(las[n]) for n in PDAL_NAMES.values()], names=[*PDAL_NAMES])


def assert_read_alike(points, path, **reading):
    options = pcseg.ReadOptions(fields=("intensity", "nir", "reflectance"), **reading)
    with open_points(points, options) as source, open_scan(path, options) as scan:
        ours, theirs = source.read(), scan.read()
    assert ours.fields.keys() == theirs.fields.keys()
    for column, expected in zip(ours.columns, theirs.columns, strict=True):
        np.testing.assert_array_equal(column, expected)


@pytest.mark.parametrize("model", [None, Path(__file__).parents[1] / "stored/1/bands"])
def test_they_get_the_labels_of_their_file_and_stay_as_they_are(scan, model):
    model, las = pcseg.load_model(model), laspy.read(scan)
    expected = laspy.read(pcseg.predict(scan, model=model, options=OPTIONS).output)
    array, header = as_pdal_gives(las), pickle.dumps(las.header)
    las.points.array.flags.writeable = array.flags.writeable = False
    for points, crs in (las, None), (array, f"EPSG:{OREGON_FEET}"):
        reading = pcseg.ReadOptions(crs=crs)
        labels = pcseg.predict(points, model=model, options=OPTIONS, reading=reading)
        np.testing.assert_array_equal(labels.codes, expected.classification)
        for name, values in labels.fields.items():
            np.testing.assert_array_equal(values, expected[name])
    assert pickle.dumps(las.header) == header


def test_a_plain_array_states_its_units(village, shipped):
    metres = village.xyz[::5]
    expected = pcseg.predict(metres, model=shipped).codes
    for units, factors in {"ft": FOOT, "m,ft": [1, 1, FOOT], "mm": 0.001}.items():
        (xyz := metres / factors).flags.writeable = False
        for points in xyz, pcseg.Cloud.from_xyz(xyz):
            labels = pcseg.predict(points, model=shipped, reading=pcseg.ReadOptions(units=units))
            assert (labels.codes == expected).mean() > 0.999


def test_las_data_is_read_like_its_file(scan, tmp_path, monkeypatch):
    monkeypatch.setattr("pcseg.core.cloud.PART_POINTS", 1_000)
    las = laspy.read(scan)
    reflectance = laspy.ExtraBytesParams("Reflectance", "i2", "", [0], [0.01], no_data=[-1])
    las.add_extra_dims([reflectance, laspy.ExtraBytesParams("truth", "u1")])
    las.points.array["Reflectance"], las.truth = np.arange(len(las)) % 9 - 1, las.classification
    las.evlrs = VLRList(las.vlrs.extract("WktCoordinateSystemVlr"))
    old = laspy.convert(laspy.read(scan), point_format_id=1, file_version="1.2")
    old.header.global_encoding.wkt = False
    old.header.add_crs(pyproj.CRS(OREGON_FEET))
    for data in las, las[::3], las[:0], old:
        laspy.LasData(data.header, data.points.copy()).write(path := tmp_path / "saved.las")
        assert_read_alike(data, path)
        assert_read_alike(data, path, units="m", up="y")
    las.write(path)
    assert_read_alike(las, path, label_field="truth")


def test_las_data_in_degrees_is_projected_like_its_file(village, tmp_path):
    xyz = village.xyz * [1e-5, 1e-5, 1] + [5, 50, 0]
    path = write_las(tmp_path / "a.las", village, xyz=xyz, crs=4326, scales=[1e-8, 1e-8, 0.01])
    assert_read_alike(laspy.read(path), path)


def test_real_files_are_read_alike_through_laspy(data):
    paths = [p for p in data.glob("formats/**/*.la[sz]") if p.stat().st_size < 100_000]
    for path in (paths := [p for p in paths if "copc" in p.name or "1_4" in p.name]):
        assert_read_alike(laspy.read(path), path)
    assert paths


def test_older_pdal_keeps_withheld_among_its_class_flags(scan):
    las = laspy.read(scan)
    array = as_pdal_gives(las)
    array["Withheld"] = array["Withheld"] * 4 + 9
    array.dtype.names = [name.replace("Withheld", "ClassFlags") for name in PDAL_NAMES]
    assert_read_alike(array, scan, units="ft")


@pytest.mark.parametrize(
    ("points", "named"),
    [
        (lambda las: las.points, "LasData"),
        (lambda las: las.points.array, "LasData"),
        (lambda las: as_pdal_gives(las)[["X", "Y"]], "lack x, y or z"),
        (lambda las: [as_pdal_gives(las)], "one record for each point"),
        (lambda las: [as_pdal_gives(las), as_pdal_gives(las[:5])], "one array"),
        (lambda las: las.xyz, "no labels to trust"),
    ],
)
def test_what_cannot_be_labelled_raises_the_one_error(scan, shipped, points, named):
    with pytest.raises(pcseg.PcsegError, match=named):
        pcseg.predict(points(laspy.read(scan)), model=shipped, options=OPTIONS)
