"""PLY, checked by a slow reader that goes value by value."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcseg.core.errors import PcsegError
from pcseg.io import open_scan
from pcseg.io.ply.numbers import parse_numbers

CODES = {"char": "b", "uchar": "B", "uint8": "B", "bool": "B", "short": "h", "uint16": "H"}
CODES |= {"int": "i", "uint": "I", "float": "f", "float32": "f", "double": "d", "float64": "d"}
ENCODINGS = ["ascii", "binary_little_endian", "binary_big_endian"]
XYZ = "property float x\nproperty float y\nproperty float z\n"


def parse(path):
    """The header's lines, and each element's rows as dictionaries."""
    head, _, body = path.read_bytes().partition(b"end_header")
    body, lines = body.partition(b"\n")[2], head.splitlines(keepends=True)
    order = ">" if b"big_endian" in head else "<"
    words, at = iter(body.split()), 0

    def take(kind):
        nonlocal at
        if b"format ascii" in head:
            return float(next(words))
        (value,) = struct.unpack_from(order + CODES[kind], body, at)
        at += struct.calcsize(CODES[kind])
        return value

    def value(first, *rest):
        return [take(rest[1]) for _ in range(int(take(rest[0])))] if rest else take(first)

    declared = []
    for key, *rest in filter(None, (line.decode().split() for line in lines)):
        if key == "element":
            declared.append((*rest, []))
        elif key == "property":
            declared[-1][2].append(rest)
    return lines, {
        name: [{p[-1]: value(*p[:-1]) for p in properties} for _ in range(int(count))]
        for name, count, properties in declared
    }


def assert_only_labels_differ(source, relabel, read):
    old_lines, old = parse(source)
    cloud, count = read(source), len(old["vertex"])
    assert cloud.xyz.tolist() == [[row[axis] for axis in "xyz"] for row in old["vertex"]]
    codes, score = np.arange(count) % 120, np.arange(count, dtype=np.float32) / 4
    new_lines, new = parse(relabel(source, "out_" + source.name, codes, {"score": score}))
    names = (line.split()[-1].decode() for line in old_lines if line.startswith(b"property"))
    label = next((name for name in names if "class" in name.lower()), "classification")
    for row, code, value in zip(old["vertex"], codes, score, strict=True):
        row |= {label: code, "score": value}
    assert new == old, source.name
    assert [line for line in new_lines if line in old_lines] == old_lines
    assert len({line.endswith(b"\r\n") for line in new_lines}) == 1


def test_samples_change_only_in_their_labels(data, relabel, read):
    sources = [p for p in sorted((data / "formats").glob("*.ply")) if "no_vertex" not in p.name]
    assert len(sources) >= 13
    for source in sources:
        assert_only_labels_differ(source, relabel, read)
        assert relabel(source, source.name).read_bytes() == source.read_bytes()


def test_a_file_without_vertices_is_refused_by_name(data):
    with pytest.raises(PcsegError, match=r"no element 'vertex'.*'pc1'"):
        open_scan(data / "formats" / "le_crlf_no_vertex_element.ply")


def test_pdal_and_cloudcompare_agree(data, read):
    pdal = read(data / "formats" / "gen_pdal_le_all_dims.ply")
    compare = read(data / "formats" / "gen_cloudcompare_le.ply")
    assert np.array_equal(pdal.codes, compare.codes)
    assert np.array_equal(pdal.return_number, compare.return_number)
    assert (pdal.number_of_returns >= pdal.return_number).all()
    assert pdal.return_number.max() > 1


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("lists", [False, True])
@pytest.mark.parametrize("labelled", [False, True])
def test_many_blocks_with_faces_on_both_sides(
    make_file, relabel, read, monkeypatch, encoding, lists, labelled
):
    for module in ("streams", "ply.text", "ply.binary"):
        monkeypatch.setattr(f"pcseg.io.{module}.BLOCK_BYTES", 200)
    faces = "element {} 2\nproperty list short int corners\n"
    head = f"ply\nformat {encoding} 1.0\ncomment Zürich\n{faces.format('face')}element vertex 99\n"
    head += "property list uchar int views\n" * lists + XYZ + "property short Class\n" * labelled
    rows = [("hiii", 3, 0, 1, 2), ("hi", 1, 9)]
    vertices = [
        (
            ("B" + "i" * (n % 3)) * lists + "fff" + "h" * labelled,
            *[n % 3, *range(n % 3)] * lists,
            *[n, -n / 2, 7],
            *[n % 7] * labelled,
        )
        for n in range(99)
    ]
    order = ">" if "big" in encoding else "<"
    body = b"".join(
        (" ".join(map(str, row)) + "\n").encode()
        if encoding == "ascii"
        else struct.pack(order + layout, *row)
        for layout, *row in rows + vertices + rows
    )
    source = make_file("a.ply", f"{head}{faces.format('edge')}end_header\n".encode() + body)
    assert_only_labels_differ(source, relabel, read)


def text_ply(body, more="", count=3):
    return f"ply\nformat ascii 1.0\nelement vertex {count}\n{XYZ}{more}end_header\n{body}"


def test_text_keeps_every_other_character(make_file, relabel, read):
    rows = " 1.50\t+2 3e0  {} 07\r\n\n-.5 6145610.456 nan {}\t1 \n4 5 6 {} 1"
    more = "property float scalar_Classification\nproperty int other\n"
    source = make_file("a.ply", text_ply(rows.format("2.000", "nan", "5"), more))
    cloud = read(source)
    assert cloud.codes.tolist() == [2, -1, 5]
    assert cloud.xyz[:, 1].tolist() == [2, 6145610.456, 5]
    expected = text_ply(rows.format("2.000", "nan", "64"), more)
    assert relabel(source, "b.ply", [2, -1, 64]).read_bytes() == expected.encode()


def test_a_binary_nan_label_keeps_its_bytes(make_file, relabel):
    head = text_ply("", "property float label\n", 2).replace("ascii", "binary_big_endian").encode()
    first = struct.pack(">3fI", 1, 2, 3, 0x7FC01234)
    source = make_file("a.ply", head + first + struct.pack(">4f", 4, 5, 6, 1))
    expected = head + first + struct.pack(">4f", 4, 5, 6, 9)
    assert relabel(source, "b.ply", [-1, 9]).read_bytes() == expected


def test_label_field_overrides_and_must_exist(make_file, relabel, read):
    more = "property uchar LABEL\nproperty uchar sem\n"
    source = make_file("a.ply", text_ply("0 0 0 1 2\n", more, 1))
    assert (read(source).codes[0], read(source, label_field="sem").codes[0]) == (1, 2)
    assert relabel(source, "b.ply", [9], label_field="sem").read_text().endswith("0 1 9\n")
    with pytest.raises(PcsegError, match=r"'seem'.*'sem'"):
        read(source, label_field="seem")
    with pytest.raises(PcsegError, match=r"'LABEL' \(uint8\) cannot hold class 300"):
        relabel(source, "c.ply", [300])


def test_a_property_name_may_hold_spaces(make_file, read):
    source = make_file("a.ply", text_ply("0 0 0 2\n", "property float scalar_Return Number\n", 1))
    assert read(source).return_number.tolist() == [2]


def test_an_added_label_is_wide_enough(make_ply, relabel, read):
    with open_scan(source := make_ply(np.eye(3))) as scan:
        assert not scan.has_labels
    assert read(relabel(source, "b.ply", [1, 300, -2])).codes.tolist() == [1, 300, -2]


def test_an_extra_field_that_exists_is_filled(make_file, relabel):
    source = make_file("a.ply", text_ply("0 0 0 9\n", "property double score\n", 1))
    output = relabel(source, "b.ply", None, {"score": np.float32([0.1])})
    assert output.read_text() == source.read_text().replace("0 9", "0 0.1")


@pytest.mark.parametrize(
    "name", ["x", "red", "small", "classification", "a b", "a\nend_header", ""]
)
def test_an_impossible_field_is_refused(make_file, relabel, name):
    more = "property float red\nproperty uchar small\n"
    with pytest.raises(PcsegError, match=r"a\.ply.*name"):
        source = make_file("a.ply", text_ply("0 0 0 1 1\n", more, 1))
        relabel(source, "b.ply", [2], {name: np.float32([1])})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text_ply("1 2 3\n4 5 6\n"), r"claims 3 points.*holds 2\."),
        (text_ply("1.000 2.000 3.000\n4 5 6\n"), r"claims 3 points.*holds 2\."),
        (text_ply("1 2 3\n" * 4), r"claims 3 points.*holds 4\."),
        (text_ply("1 2 3\n", count=10**20), r"holds 1\."),
        (text_ply("1 2 3\n4 5 6 7\n8 9 0\n"), "after 1 comes a line of 4 values instead of 3"),
        (text_ply("1 2 3\n4 5 6 0\n", "property list int int w\n", 1), "3 values instead of 4"),
        (text_ply("1 2 3\n4 5,5 6\n7 8 9\n"), "point 2 has '5,5'"),
        (text_ply("x" * 30).replace("ascii", "binary_big_endian"), r"claims 3 points.*holds 2\."),
        (text_ply("", "property quad w\n"), "line 7.*quad"),
        (text_ply("").replace(" z", " w"), "lack x, y or z"),
        ("solid cube\n", "no PLY header"),
    ],
)
def test_bad_files_are_refused(make_file, read, content, message):
    with pytest.raises(PcsegError, match=rf"a\.ply: .*{message}"):
        read(make_file("a.ply", content))


DECIMALS = st.from_regex(r"[-+]?([0-9]{1,12}\.?|[0-9]{0,9}\.[0-9]{1,12})", fullmatch=True)


@given(st.lists(DECIMALS | st.floats().map(repr), min_size=1))
def test_numbers_parse_exactly_as_python_parses_them(words):
    lengths = np.array([len(word) for word in words])
    ends = np.cumsum(lengths + 1) - 1
    values = parse_numbers(np.frombuffer(" ".join(words).encode(), "u1"), ends - lengths, ends, 0)
    assert list(map(repr, values.tolist())) == [repr(float(word)) for word in words]
