"""PCD, PTS and XYZ."""

import struct

import numpy as np
import pytest

from pcseg.core.errors import PcsegError
from pcseg.io import open_scan

XYZ = [[616470.123, 6145610.456, 12.5], [616471.001, 6145611.999, -3.25]]
PCD = (
    "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z _ rgb h label\nSIZE 8 8 8 1 4 2 4\n"
    "TYPE F F F U U I U\nCOUNT 1 1 1 1 1 2 1\nWIDTH 2\nHEIGHT 1\nPOINTS {}\nDATA {}\n"
)
PCD_ROWS = [(*xyz, 0, 0x010203, -4, 5, 6) for xyz in XYZ]


def split(path):
    head, _, body = path.read_bytes().partition(b"end_header\n")
    return head.decode(), body


def lines(template):
    return "".join(template.format(*xyz) + "\n" for xyz in XYZ)


@pytest.mark.parametrize(
    ("name", "text", "fields"),
    [
        ("a.xyz", lines("{} {} {}"), ""),
        ("a.XYZ", lines("{}\t{}\t{}\t7\r\n"), ", column_4"),
        ("a.xyz", "\ufeff//X,Y,Z,Return Number\n" + lines("{}, {}, {}, 1"), ", Return_Number"),
        ("a.xyz", "# survey\n" + lines("{};{};{}"), ""),
        ("a.xyz", "Easting,Northing,Height,Class\nm,m,m,-\n" + lines("{},{},{},2,"), ", Class"),
        ("a.xyz", "Info about 2024\n//X[m] Y[m] Z[m]\n2\n" + lines('"{}" "{}" "{}"'), ""),
        ("a.pts", "2\n" + lines("{} {} {} -700 1 2 3"), ", intensity, red, green, blue"),
        ("a.pts", lines("1\n{} {} {} 0.5"), ", intensity"),
    ],
)
def test_text_keeps_its_precision_and_columns(make_file, name, text, fields):
    with open_scan(make_file(name, text)) as scan:
        assert scan.read().xyz.tolist() == XYZ
        assert scan.describe()["fields"].lower() == "x, y, z" + fields.lower()


def test_titles_say_which_columns_are_the_coordinates(make_file):
    text = "ID,Northing,Easting,Elevation\n" + lines("7,{1},{0},{2}")
    with open_scan(make_file("a.xyz", text)) as scan:
        assert scan.read().xyz.tolist() == XYZ


def test_pts_becomes_ply(make_file, relabel):
    source = make_file("a.pts", "2\n" + lines("{} {} {} -700 1 2 3"))
    head, body = split(relabel(source, "a.ply", [2, 2]))
    assert head.endswith("property uchar blue\nproperty uchar classification\n")
    assert body == b"".join(struct.pack("<4d4B", *xyz, -700, 1, 2, 3, 2) for xyz in XYZ)


def pcd_body(kind):
    if kind == "ascii":
        return "".join(" ".join(map(str, row)) + "\n" for row in PCD_ROWS).encode()
    if kind == "binary":
        return b"".join(struct.pack("<3dBI2hI", *row) for row in PCD_ROWS) + bytes(99)
    columns = struct.pack("<6d", *np.transpose(XYZ).ravel())
    packed = b"\x1f" + columns[:32] + b"\x0f" + columns[32:] + b"\x01\0\0"
    for value in (struct.pack("<I", 0x010203), struct.pack("<2h", -4, 5), struct.pack("<I", 6)):
        packed += b"\x03" + value + b"\x40\x03"  # four literal bytes, then the same again
    return struct.pack("<II", len(packed), 74) + packed


@pytest.mark.parametrize("kind", ["ascii", "binary", "binary_compressed"])
def test_pcd_keeps_every_field(make_file, relabel, kind):
    source = make_file("a.pcd", PCD.format(2, kind).encode() + pcd_body(kind))
    head, body = split(relabel(source, "a.ply", [9, 9]))
    assert head.endswith("property short h_0\nproperty short h_1\nproperty uint label\n")
    assert "comment WIDTH 2\n" in head
    assert body == b"".join(struct.pack("<3d3B2hI", *xyz, 1, 2, 3, -4, 5, 9) for xyz in XYZ)
    with pytest.raises(PcsegError, match=r"claims 50 points.*holds \d\."):
        open_scan(make_file("b.pcd", PCD.format(50, kind).encode() + pcd_body(kind)))


def test_text_pcd_keeps_its_digits_in_any_letter_case(make_file, read):
    header = "FIELDS X Y Z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 2\nDATA ascii\n"
    assert read(make_file("a.pcd", header + lines("{} {} {}"))).xyz.tolist() == XYZ


def test_a_bad_pcd_header_is_refused(make_file):
    with pytest.raises(PcsegError, match="incomplete"):
        open_scan(make_file("a.pcd", "FIELDS x y z\nDATA ascii\n"))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.pcd", {}),
        ("a.pcd", {"compressed": True}),
        ("a.pcd", {"write_ascii": True}),
        ("a.pts", {}),
        ("a.xyz", {}),
    ],
)
def test_open3d_reads_back_what_it_wrote(tmp_path, relabel, name, options):
    open3d = pytest.importorskip("open3d")
    rng = np.random.default_rng(0)
    xyz, colours = rng.integers(0, 40, (2000, 3)) / 4, rng.integers(0, 2, (2000, 3)) * 1.0
    xyz[500:1500] = 1  # long runs, for the compressor
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(xyz))
    cloud.colors = open3d.utility.Vector3dVector(colours)
    open3d.io.write_point_cloud(str(tmp_path / name), cloud, **options)
    back = open3d.io.read_point_cloud(str(relabel(tmp_path / name, "b.ply", np.full(2000, 2))))
    assert np.array_equal(back.points, xyz)
    assert name == "a.xyz" or np.array_equal(back.colors, colours)
