"""Whatever a header holds, the result is a scan or a PcsegError, in little memory."""

import tracemalloc
from contextlib import suppress

import laspy
import numpy as np
import pyproj
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pcseg.core.errors import PcsegError
from pcseg.io import open_scan
from pcseg.io.crs import from_geokeys, from_wkt

many = settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
EXTREMES = [b"\0", b"\1", b"\xff", b"\0" * 4, b"\xff" * 4, b"\xff\xff\xff\x7f", b"\xff" * 8]
WORDS = ["", "-1", "0", "4", "9" * 12, "9" * 5000, "²", "list", "uchar", "double", "vertex", "x"]
WORDS += ["element", "property", "end_header", "\n", "\0", "nan", "1e999", "binary", "F", "_", ","]
PLY = (
    "ply\nformat {} 1.0\nelement face 1\nproperty list uchar int v\nelement vertex 2\n"
    "property float x\nproperty float y\nproperty float z\n{}property uchar class\nend_header\n"
)
PCD = "FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\nPOINTS 2\nDATA {}\n"
TEXTS = [
    ("a.ply", PLY.format("ascii", "") + "1 0\n1 2 3 4\n5 6 7 8\n"),
    ("a.ply", PLY.format("ascii", "property list int int w\n") + "0\n1 2 3 1 9 4\n5 6 7 0 8\n"),
    ("a.ply", PLY.format("binary_big_endian", "") + "\0" * 27),
    ("a.ply", PLY.format("binary_little_endian", "property list int int w\n") + "\0" * 35),
    ("a.pcd", PCD.format("ascii") + "1 2 3 4\n5 6 7 8\n"),
    ("a.pcd", PCD.format("binary") + "\0" * 32),
    ("a.pcd", PCD.format("binary_compressed") + "\x21\0\0\0\x20\0\0\0\x1f" + "\0" * 32),
    ("a.pts", "2\nx y z w\n1 2 3 4\n5 6 7 8\n"),
]


def peak_memory_of_copying(path):
    target = path.with_name("out" + (path.suffix if ".la" in path.suffix else ".ply"))
    tracemalloc.start()
    try:
        with suppress(PcsegError), open_scan(path) as scan:
            scan.describe()
            scan.check_output(target, overwrite=True, codes=[2], fields={"f": np.dtype("f4")})
            count = len(scan.read())
            scan.write(target, np.full(count, 2), {"f": np.zeros(count, "f4")})
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def damage(raw, places, choose):
    raw = bytearray(raw)
    patches = st.tuples(st.sampled_from(places), st.sampled_from(EXTREMES) | st.binary(max_size=4))
    for at, patch in choose(st.lists(patches, min_size=1, max_size=3)):
        raw[at : at + len(patch)] = patch
    return raw[: choose(st.none() | st.none() | st.integers(0, len(raw)))]


@pytest.mark.parametrize(("name", "point_format"), [("a.las", 6), ("a.laz", 4), ("a.laz", 7)])
@many
@given(choices=st.data())
def test_damaged_las(make_las, make_file, name, point_format, choices):
    evlrs = [laspy.VLR("someone", 1, "", b"notes")] * (point_format > 5)
    raw = make_las(name, point_format, 5, evlrs=evlrs, extra=[("spare", "u2")]).read_bytes()
    points = int.from_bytes(raw[96:100], "little")
    places = [6, 24, 25, *range(94, 111), *range(131, 139), *range(227, 290)]
    places += [*range(points - 60, points + 8), *range(len(raw) - 85, len(raw))]
    assert peak_memory_of_copying(make_file(name, damage(raw, places, choices.draw))) < 50e6


@many
@given(choices=st.data())
def test_damaged_copc(data, make_file, choices):
    raw = (data / "formats" / "copc_degrees.copc.laz").read_bytes()
    places = [*range(235, 255), *range(465, 490), *range(640, 690), *range(1725, len(raw))]
    assert peak_memory_of_copying(make_file("a.laz", damage(raw, places, choices.draw))) < 50e6


@pytest.mark.parametrize(("name", "text"), TEXTS, ids=range(len(TEXTS)))
@many
@given(edits=st.lists(st.tuples(st.integers(0, 999), st.sampled_from(WORDS)), max_size=3))
def test_damaged_text_headers(make_file, name, text, edits):
    words = text.replace("\n", " \n ").split(" ")
    for place, word in edits:
        words[place % len(words)] = word
    damaged = " ".join(words).replace(" \n ", "\n")
    assert peak_memory_of_copying(make_file(name, damaged)) < 50e6


@pytest.mark.parametrize("name", ["v12_old_laszip_pointwise.laz", "v14_pf7_item_v4.laz"])
def test_corrupt_points_that_only_laszip_reads_are_refused(data, make_file, read, name):
    raw = bytearray((data / "formats" / name).read_bytes())
    raw[1000:5000] = b"\xff" * 4000
    with pytest.raises(PcsegError, match="damaged"):
        read(make_file(name, raw[:-2000] if "old" in name else raw))


def assert_usable(reference):
    assert 0 < reference.xy.metres < 1e6 and 0 < reference.z.metres < 1e6
    assert reference.name.isprintable()


@given(st.integers(0, 1500), st.integers(0, 40), st.text('[]",0-e9 UNIT\x1b'))
def test_damaged_wkt(start, length, text):
    good = pyproj.CRS("EPSG:2314+6360").to_wkt("WKT1_GDAL")
    assert_usable(from_wkt(good[:start] + text + good[start + length :]))


def test_endless_nesting_states_nothing():
    assert from_wkt("PROJCS[" * 100_000).horizontal is None


KEYS = st.sampled_from([1024, 2048, 3072, 3076, 3077, 4096, 4099])
SHORTS = st.sampled_from([0, 1, 2, 4326, 9001, 32767, 34736]) | st.integers(0, 65535)


@given(st.lists(st.tuples(KEYS, st.sampled_from([0, 34736]), SHORTS, SHORTS)), st.binary())
def test_damaged_geokeys(entries, rest):
    assert_usable(from_geokeys(bytes(8) + np.array(entries, "<u2").tobytes() + rest, rest))


@pytest.mark.parametrize("point_format", [1, 6])
def test_an_erased_stretch_of_a_laz_file_is_refused(tmp_path, point_format):
    scan, rng = laspy.create(point_format=point_format), np.random.default_rng(0)
    scan.x, scan.y, scan.z, scan.gps_time = rng.random((4, 9000)) * 100
    scan.write(path := tmp_path / "a.laz")
    raw = path.read_bytes()
    path.write_bytes(raw[:2000] + b"\xff" * (len(raw) - 2100) + raw[-100:])
    with pytest.raises(PcsegError, match="damaged"), open_scan(path) as opened:
        opened.read()
