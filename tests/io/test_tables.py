"""A text table gives its points exactly, or one message that names the cause."""

import csv
import io
import struct

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pcseg.core.errors import PcsegError

XYZ = [[616470.125, 6145610.5, 12.25], [616468.75, 6145611.875, -3.5], [616471.5, 6145609.25, 0.5]]
many = settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])


def lines(template, mark="."):
    rows = ({a: str(v).replace(".", mark) for a, v in zip("xyz", p, strict=True)} for p in XYZ)
    return "".join(template.format(n=n, **row) + "\n" for n, row in enumerate(rows, 1))


@pytest.mark.parametrize(
    "text",
    [
        "ID X [m] Y [m] Z [m]\n" + lines("{n} {x} {y} {z}"),
        "P,N,E,Z,D\n" + lines("{n},{y},{x},{z},TOP OF BANK"),
        "N X Y Z\n" + lines("{n} {x} {y} {z}"),
        ",x,y,z\n" + lines("{n},{x},{y},{z}"),
        "\tx\ty\tz\tnote\n" + lines("{n}\t{x}\t{y}\t{z}\t"),
        "Elevation (m);Easting (m);Northing (m)\n" + lines("{z};{x};{y}", ","),
        "sep=;\nX;Y;Z\n" + lines("{x};{y};{z};", ",") + ";;;\n",
        lines("{x} {y} {z}", ","),
        lines("{x}, {y}, {z}", ","),
        lines('"{x}","{y}","{z}"', ","),
        lines("{x}|{y}|{z}"),
        lines("\t{x}\t\t{y} \t{z}\t"),
        "Survey of 12 March 2024\nX Y Z\n" + lines("{x} {y} {z}"),
        "Survey of 12 March 2024\n\n" + lines("{x} {y} {z}"),
        "# columns: z x y\n" + lines("{z} {x} {y}"),
        "# holds x y z in metres\n" + lines("{x} {y} {z}"),
        "z,x,y\n# x y z are in metres\n" + lines("{z},{x},{y}"),
        lines('{x} {y} {z}\n# a "note\n// 1 2 3'),
        lines("x,y,z\n{x},{y},{z}"),
        "x,y,z,note\n" + lines('{x},{y},{z},"two\nlines, with ""quotes"""'),
        ("x;y;z;Höhe\r" + lines("{x};{y};{z};Tür").replace("\n", "\r")).encode("latin-1"),
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.xyz"])
def test_what_is_clear_is_read(make_file, read, name, text):
    assert read(make_file(name, text)).xyz.tolist() == XYZ


@pytest.mark.parametrize(
    ("name", "text", "cause", "columns"),
    [
        ("a.xyz", lines("{n} {x} {y} {z}"), "may be an ID", "id,x,y,z"),
        ("a.pts", "# Nr Rechts Hoch Höhe\n" + lines("{n} {x} {y} {z}"), "an ID", ",x,y,z"),
        ("a.xyz", "Hoch Rechts Höhe\n" + lines("{y} {x} {z}"), "which columns", "y,x,z"),
        ("a.xyz", '"x" "y" "z"\n' + lines('"{n}" {x} {y} {z}'), "line 2 has 4", "row,x,y,z"),
        ("a.xyz", lines("P{n} {x} {y} {z}"), "no title", "name, X, Y, Z"),
        ("a.csv", lines("{n},{y},{x},{z},OAK"), "no title", "p,n,e,z,d"),
        ("a.txt", lines("0.5 {x} {y} {z}"), "no title", "time,x,y,z"),
        ("a.csv", "x,x,y,z\n" + lines("0.5,{x},{y},{z}"), "which columns", "old,x,y,z"),
        ("a.csv", "E,N,Height,Elev\n" + lines("{x},{y},1,{z}"), "which columns", "x,y,h,z"),
        ("a.csv", "N,X,Z,H\n" + lines("{n},{x},{y},{z}"), "which columns", "n,x,y,z"),
    ],
)
def test_columns_settles_what_is_not(make_file, read, name, text, cause, columns):
    with pytest.raises(PcsegError, match=f"{name}: .*{cause}.*--columns"):
        read(make_file(name, text))
    assert read(make_file(name, text), columns=columns).xyz.tolist() == XYZ


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("4\n" + lines("{x} {y} {z}"), r"claims 4 points.*holds 3\."),
        ("1 2 3\n\n# note\n4 5\n", "line 4 has 2 values"),
        ("4 5\n1 2 3\n", "line 1 has 2 values"),
        ("1 2 3\n4 5 6 7\n", "line 2 has 4 values"),
        pytest.param("1 " * 10_001, "over 10000 values", id="wide"),
        pytest.param("".join(f"{n}.5 {n % 3} 1 2\n" for n in range(20)), "a time", id="time"),
        ("1 2\n", "no line holds a point"),
        ("just words\n", "no line holds a point"),
        (lines("{x} {y} {z}").encode("utf-16"), "UTF-8"),
        ("x,y,z\nn/a,2,3\n1,2,3\n", "line 2 has 'n/a' for x"),
        ("1,2,3\n#N/A,2,3\n", "line 2 has '#N/A' for x"),
        (",2,3\n1,2,3\n", "line 1 has '' for x"),
        ("1 2 3\n1_0 2 3\n", "line 2 has '1_0'"),
        ("1,234.5 2,345.5 3,456.5\na\nb\n1.5 2.5 3.5\n", "line 2 has 1 value"),
        ("1,5;2,5;3,5\n1.234;2,5;3,5\n", "line 2 has '1.234'"),
        ("512,358\t423,460\t230\n", "decimals or thousands"),
        (lines("{x},{y},{z}", ","), "decimal marks"),
        ("x,y,z\n" + lines("{x},{y},{z}", ","), "decimal marks"),
        ("x y z class\n1 2 3 2\n1 2 3 6?\n", r"line 3 has '6\?' for class"),
        ('x,y,z,d\n1,2,3,a\n1,2,3,"\n4,5,6,"\n', "line 3 has a quotation mark"),
        ('x,y,z,d\n1,2,3,a\n1,2,3,"oak\n4,5,6,ash\n', "line 3 has a quotation mark"),
    ],
)
def test_faults_are_named(make_file, read, text, message):
    with pytest.raises(PcsegError, match=message):
        read(make_file("a.xyz", text))


def test_columns_must_name_them_all(make_file, read):
    with pytest.raises(PcsegError, match=r"names 3 columns.*decimal marks"):
        read(make_file("a.csv", lines("{x},{y},{z}", ",")), columns="x,y,z")


@pytest.mark.parametrize("title", ["X [ft],Y [ft],Z [ft]", "x,y,z_ft", "x,y,z\nft,ft,ft"])
def test_feet_in_the_title_are_not_taken_for_metres(make_file, read, title):
    path = make_file("a.csv", title + "\n" + lines("{x},{y},{z}"))
    with pytest.raises(PcsegError, match=r"feet.*--units"):
        read(path)
    assert np.allclose(read(path, units="ft").xyz, np.multiply(XYZ, 0.3048))


def test_missing_values_are_no_values(make_file, read):
    text = "x,y,z,class,intensity\n1,2,3,,NA\n1,2,3,2,7\n"
    cloud = read(make_file("a.csv", text), fields=("intensity",))
    assert cloud.codes.tolist() == [-1, 2]
    assert np.array_equal(cloud.fields["intensity"], [np.nan, 7], equal_nan=True)


def test_text_reaches_the_output_and_is_not_taken_for_codes(make_file, relabel):
    source = make_file("a.csv", "x,y,z,Class\n1,2,3,oak\n4,5,6,hêtre\n7,8,9,oak\n")
    head, _, body = relabel(source, "a.ply", [5, 4, 3]).read_bytes().partition(b"end_header\n")
    assert head.endswith(
        b"property uint Class_text\nproperty uchar classification\n"
        b"element Class_text 2\nproperty list uint uchar utf8\n"
    )
    rows = [(1, 2, 3, 0, 5), (4, 5, 6, 1, 4), (7, 8, 9, 0, 3)]
    texts = b"\3\0\0\0oak\6\0\0\0" + "hêtre".encode()
    assert body == b"".join(struct.pack("<3dIB", *row) for row in rows) + texts


@st.composite
def saved_tables(draw):
    """Points, and their table as a spreadsheet or a program might save it."""
    values = st.integers(-(10**9), 10**9).map(lambda whole: whole / 100)
    xyz = draw(st.lists(st.lists(values, min_size=3, max_size=3), min_size=1, max_size=5))
    order = draw(st.permutations(["x", "y", "z", *draw(st.sets(st.sampled_from(["id", "note"])))]))
    mark, notes = draw(st.sampled_from(".,")), st.sampled_from(["OAK", 'pipe 6"', "a, b; c", "é"])
    writer = csv.DictWriter(
        out := io.StringIO(),
        order,
        extrasaction="ignore",
        delimiter=draw(st.sampled_from(",;\t |")),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r", "\n\n"])),
    )
    out.write(draw(st.sampled_from(["", "\ufeff", "Job 12, day 3\n", "# by hand\n"])))
    writer.writeheader()
    for number, point in enumerate(xyz):
        row = {axis: f"{v:.2f}".replace(".", mark) for axis, v in zip("xyz", point, strict=True)}
        writer.writerow(row | {"id": number, "note": draw(notes)})
    return xyz, out.getvalue()


@many
@given(saved_tables())
def test_any_titled_table_gives_its_points(make_file, read, table):
    xyz, text = table
    assert read(make_file("a.csv", text), units="m").xyz.tolist() == xyz


@many
@given(st.integers(0, 999), st.sampled_from(["n/a", "?", "", '"', "1 2", "1,2", "1.2.3", "1;2"]))
def test_a_spoilt_cell_never_costs_a_point_in_silence(make_file, read, place, cell):
    for title in "", "x,y,z\n":
        rows = [list(map(str, point)) for point in XYZ]
        rows[place % 3][place // 3 % 3] = cell
        with pytest.raises(PcsegError):
            read(make_file("a.csv", title + "\n".join(map(",".join, rows))))
