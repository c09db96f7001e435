"""LAS and LAZ, checked by LASzip, by laspy and byte by byte."""

import struct
from types import SimpleNamespace

import laspy
import laszip
import lazrs
import numpy as np
import pytest

from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.io import open_scan, write_cloud

WRONG_COUNTS = {"v12_count_one_too_many.las": 1064, "v12_count_1065_no_points.las": 0}
RECOMPRESSED = {"v12_old_laszip_pointwise.laz", "v14_pf7_item_v4.laz", "v15_pf9_item_v4.laz"}


@pytest.fixture
def samples(data):
    paths = [p for p in sorted((data / "formats").glob("*.la[sz]")) if p.name not in WRONG_COUNTS]
    assert len(paths) >= 35
    return paths


def dissect(path):
    """Split a file into the parts that must survive, with LASzip reading the points."""
    raw = path.read_bytes()
    size, start, vlr_count, point_format, length, count = struct.unpack_from("<HIIBHI", raw, 94)
    vlrs, at = [], size
    for _ in range(vlr_count):
        vlrs.append(raw[at : (at := at + 54 + struct.unpack_from("<H", raw, at + 20)[0])])
    tail = len(raw)
    if raw[25] >= 3 and raw[6] & 2:
        (tail,) = struct.unpack_from("<Q", raw, 227)
    if raw[25] >= 4:
        evlr_start, evlr_count, count = struct.unpack_from("<QIQ", raw, 235)
        tail = evlr_start if evlr_count else tail
    points = np.zeros((count, length), np.uint8)
    with path.open("rb") as file:
        if count:
            laszip.LasUnZipper(file).decompress_into(points.ravel())
    block = bytearray(raw[:size])
    block[96:105], block[227:243] = bytes(9), bytes(len(block[227:243]))
    kept = [vlr for vlr in vlrs if not vlr[2:].startswith((b"laszip", b"copc"))]
    return SimpleNamespace(
        metadata=(block, kept, raw[at:start], point_format & 63),
        points=points,
        tail=raw[tail:],
        class_bits=(15, 31) if point_format & 63 < 6 else (16, 255),
    )


def assert_only_classes_differ(source, output, codes):
    old, new = dissect(source), dissect(output)
    byte, mask = old.class_bits
    old.points[:, byte] = old.points[:, byte] & (255 - mask) | codes
    assert np.array_equal(old.points, new.points), source.name
    if "copc" not in source.name:
        assert (old.metadata, old.tail) == (new.metadata, new.tail), source.name
    assert (output.read_bytes()[104] >= 128) == (output.suffix == ".laz")


def random_codes(source):
    with open_scan(source) as scan:
        return np.random.default_rng(1).integers(0, 32, scan.count, dtype=np.uint8)


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_samples_change_only_in_their_class_bits(samples, relabel, suffix):
    for source in samples:
        codes = random_codes(source)
        assert_only_classes_differ(source, relabel(source, source.name + suffix, codes), codes)


def test_samples_with_their_own_labels_come_back_identical(samples, read, relabel):
    for source in samples:
        if source.name not in RECOMPRESSED:
            output = relabel(source, source.name, read(source).codes)
            assert output.read_bytes() == source.read_bytes(), source.name


def test_samples_survive_a_trip_through_laz(samples, relabel):
    for source in (path for path in samples if path.suffix == ".las"):
        back = relabel(relabel(source, source.stem + ".laz"), source.name)
        assert back.read_bytes() == source.read_bytes(), source.name


def test_samples_read_as_laspy_reads_them(samples, read):
    for source in samples:
        cloud, las = (
            read(source, units="m"),
            laspy.read(source, laz_backend=laspy.LazBackend.Laszip),
        )
        assert np.array_equal(cloud.xyz, las.xyz), source.name
        assert np.array_equal(cloud.codes, las.classification), source.name
        for name in ("return_number", "number_of_returns", "withheld"):
            assert np.array_equal(getattr(cloud, name), las[name]), source.name


@pytest.mark.parametrize(("name", "held"), WRONG_COUNTS.items())
def test_a_wrong_count_is_refused_with_both_counts(data, name, held):
    with pytest.raises(PcsegError, match=rf"{name}.*claims 1065 points.*holds {held}\."):
        open_scan(data / "formats" / name)


@pytest.mark.parametrize("point_format", range(11))
@pytest.mark.parametrize("names", [("a.las", "b.laz"), ("a.laz", "b.laz"), ("a.laz", "b.las")])
def test_every_point_format_keeps_random_bytes(make_las, relabel, point_format, names):
    source = make_las(names[0], point_format, extra=[("spare", "u2")])
    codes = random_codes(source)
    assert_only_classes_differ(source, relabel(source, names[1], codes), codes)


@pytest.mark.parametrize("point_format", [0, 9])
def test_many_batches_keep_their_order(make_las, read, relabel, monkeypatch, point_format):
    monkeypatch.setattr("pcseg.io.las.chunks._BATCH_BYTES", 1)
    xyz = np.arange(100_001)[:, None] * [1.0, 2.0, 3.0]
    source = make_las("a.laz", point_format, xyz=xyz)
    codes = random_codes(source)
    assert_only_classes_differ(source, relabel(source, "b.laz", codes), codes)
    assert np.allclose(read(source).xyz, xyz, atol=1e-3, rtol=0)


def test_laz_is_decoded_once_and_progress_adds_up(make_las, tmp_path, monkeypatch):
    decode, calls, steps = lazrs.decompress_points_with_chunk_table, [], []
    monkeypatch.setattr(lazrs, decode.__name__, lambda *args: calls.append(decode(*args)))
    with open_scan(make_las("a.laz")) as scan:
        scan.check_output(tmp_path / "b.laz", overwrite=False, codes=[], fields={})
        scan.write(tmp_path / "b.laz", scan.read(steps.append).codes, {}, steps.append)
    assert (len(calls), sum(steps)) == (1, 400)


@pytest.mark.parametrize("point_format", [0, 6])
def test_endless_copies_of_one_point_are_no_absurd_count(make_las, read, point_format):
    assert len(read(make_las("a.laz", point_format, xyz=np.ones((150_000, 3))))) == 150_000


def test_writing_needs_no_check_first(make_las, tmp_path):
    codes = random_codes(source := make_las("a.laz"))
    with open_scan(source) as scan:
        scan.write(tmp_path / "b.laz", codes, {})
    assert_only_classes_differ(source, tmp_path / "b.laz", codes)


def test_a_table_pointer_at_the_end_is_followed(make_las, make_file, read):
    source = make_las("a.laz", 1)
    raw, at = source.read_bytes(), laspy.read(source).header.offset_to_point_data
    streamed = make_file("b.laz", raw[:at] + b"\xff" * 8 + raw[at + 8 :] + raw[at : at + 8])
    assert np.array_equal(read(streamed).xyz, laspy.read(source).xyz)


@pytest.mark.parametrize("point_format", [1, 6])
def test_a_truncated_laz_is_refused_with_both_counts(make_las, make_file, point_format):
    raw = make_las("a.laz", point_format, 2000).read_bytes()
    with pytest.raises(PcsegError, match=r"claims 2000 points.*holds about 9\d\d\."):
        open_scan(make_file("cut.laz", raw[: len(raw) // 2]))


@pytest.mark.parametrize(
    ("name", "point_format", "claimed", "message"),
    [
        ("a.laz", 6, 201, r"claims 201 points.*holds 200\."),
        ("a.laz", 1, 201, r"claims 201 points.*holds about 200\."),
        ("a.laz", 1, 150, r"claims 150 points.*holds about 200\."),
        ("a.laz", 4, 201, r"claims 201 points.*holds about 200\."),
        ("a.laz", 1, 60_000, "claims 60000 points"),
        ("a.laz", 1, 0, "claims 0 points"),
        ("a.laz", 6, 0, r"claims 0 points.*holds 200\."),
        ("a.las", 1, 0, r"claims 0 points.*holds 200\."),
        ("a.las", 6, 2**63, r"holds 200\."),
        ("a.laz", 6, 2**63, r"holds 200\."),
    ],
)
def test_a_false_count_is_refused(make_las, make_file, read, name, point_format, claimed, message):
    raw = bytearray(make_las(name, point_format).read_bytes())
    struct.pack_into(*(("<Q", raw, 247) if point_format > 5 else ("<I", raw, 107)), claimed)
    with pytest.raises(PcsegError, match=message):
        read(make_file(name, raw))


@pytest.mark.parametrize(("point_format", "code"), [(3, 32), (3, -1), (6, 256)])
def test_a_code_that_does_not_fit_is_refused(make_las, tmp_path, point_format, code):
    with open_scan(make_las(point_format=point_format)) as scan:
        with pytest.raises(PcsegError, match=f"not {code}.*--write-to"):
            scan.check_output(tmp_path / "b.las", overwrite=False, codes=[2, code], fields={})
        with pytest.raises(PcsegError, match=f"not {code}"):
            scan.write(tmp_path / "b.las", np.full(scan.count, code), {})
    assert not (tmp_path / "b.las").exists()


@pytest.mark.parametrize("suffix", [".las", ".laz"])
def test_samples_take_extra_fields(samples, relabel, suffix):
    for source in samples:
        codes = random_codes(source)
        fields = {"predicted": codes, "höhe": codes / np.float32(3), "id": -codes.astype("i4")}
        output = relabel(source, source.name + suffix, None, fields)
        old, new = dissect(source), dissect(output)
        assert np.array_equal(new.points[:, :-9], old.points), source.name
        assert "copc" in source.name or old.tail == new.tail
        las = laspy.read(output, laz_backend=laspy.LazBackend.Laszip)
        assert all(np.array_equal(las[name], fields[name]) for name in fields), source.name


def test_an_extra_field_that_exists_is_filled(make_las, relabel):
    source = make_las(extra=[("entropy", "f8"), ("other", "u2")])
    entropy = np.linspace(0, 1, 200, dtype=np.float32)
    las = laspy.read(relabel(source, "b.las", None, {"entropy": entropy}))
    assert list(las.point_format.extra_dimension_names) == ["entropy", "other"]
    assert np.array_equal(las["entropy"], entropy)
    assert np.array_equal(las["other"], laspy.read(source)["other"])


def test_a_new_field_follows_bytes_that_nothing_describes(make_las, make_file, relabel):
    raw = make_las(extra=[("spare", "3u1")]).read_bytes().replace(b"LASF_Spec", b"other_use")
    values = np.arange(200, dtype=np.int32)
    output = relabel(make_file("a.las", raw), "b.las", None, {"id": values})
    assert np.array_equal(laspy.read(output)["id"], values)


@pytest.mark.parametrize("name", ["small", "classification", "Intensity", "", "a\0b", "é" * 17])
def test_an_impossible_field_is_refused(make_las, relabel, name):
    with pytest.raises(PcsegError, match=r"scan\.las.*(name|field)"):
        relabel(make_las(extra=[("small", "u1")]), "b.las", None, {name: np.zeros(200, "f4")})


def test_describe(make_las):
    with open_scan(make_las("a.laz", 7, extra=[("spare", "u2")])) as scan:
        described = scan.describe()
    assert described["format"] == "LAZ 1.4, point format 7"
    assert described["fields"].endswith("red, green, blue, spare")


@pytest.mark.parametrize("name", ["new.las", "new.laz"])
@pytest.mark.parametrize("count", [0, 50])
def test_write_cloud(tmp_path, read, name, count):
    rng = np.random.default_rng(0)
    returns, codes = (
        rng.integers(1, 16, (2, count), np.uint8),
        rng.integers(0, 256, count, np.uint8),
    )
    cloud = Cloud(
        rng.uniform(0, 99, (count, 3)) + np.array([5e5, 6e6, 0]), *returns, codes, codes > 99
    )
    write_cloud(tmp_path / name, cloud)
    las = laspy.read(tmp_path / name)
    assert las.header.are_points_compressed == name.endswith("z")
    assert las.header.parse_crs().utm_zone
    assert len(read(tmp_path / name)) == count
    assert np.allclose(las.xyz, cloud.xyz, atol=0.00051, rtol=0)
    for field, values in [("classification", codes), ("withheld", codes > 99)]:
        assert np.array_equal(las[field], values)
    assert np.array_equal([las.return_number, las.number_of_returns], returns)
