"""COPC stays COPC: laspy's queries find the same points in the output."""

import io
import struct

import laspy
import lazrs
import numpy as np
import pytest

from pcseg.core.errors import PcsegError

SAMPLES = ["copc_pf7.copc.laz", "copc_paged.copc.laz", "copc_degrees.copc.laz"]
INFO_AT = 375 + 54
ENTRY = struct.Struct("<4iQii")


def generate_copc(chunk_size=0xFFFFFFFF):
    """By the specification: a root and eight octants, the last of them on a page of its own."""
    rng, codec = np.random.default_rng(0), lazrs.LazVlr.new_for_compression(6, 0, True)
    scan = laspy.create(point_format=6)
    scan.x, scan.y, scan.z = (xyz := rng.random((3, 900)) * 64)
    scan.gps_time = np.arange(900)
    keys = [(0, 0, 0, 0) if n < 100 else (1, *(xyz[:, n] // 32).astype(int)) for n in range(900)]
    nodes = {key: [n for n in range(900) if keys[n] == key] for key in sorted(set(keys))}
    record = bytearray(codec.record_data())
    struct.pack_into("<I", record, 12, chunk_size)
    scan.vlrs = [
        laspy.VLR("cop_", 1, "", bytes(160)),
        laspy.VLR("laszip encode_", 22204, "", record),
    ]
    scan.write(out := io.BytesIO())  # under other names, since laspy will not write these two
    out.truncate(start := out.seek(struct.unpack_from("<I", out.getvalue(), 96)[0]))
    compressor = lazrs.ParLasZipCompressor(out, codec)
    compressor.compress_chunks([scan.points.array[rows].view("u1") for rows in nodes.values()])
    compressor.done()
    out.seek(start)
    entries, start = [], start + 8
    for key, (count, size) in zip(nodes, lazrs.read_chunk_table(out, codec), strict=True):
        entries.append(ENTRY.pack(*key, start, size, count))
        start += size
    raw = bytearray(out.getvalue().replace(b"cop_", b"copc", 1).replace(b"encode_", b"encoded", 1))
    root, root_size = len(raw) + 60, len(entries) * ENTRY.size
    entries.insert(-1, ENTRY.pack(*key, root + root_size, ENTRY.size, -1))
    raw[104] |= 0x80
    struct.pack_into("<QI", raw, 235, len(raw), 1)
    struct.pack_into("<5d2Q", raw, INFO_AT, 32, 32, 32, 32, 8, root, root_size)
    pages = b"".join(entries)
    return raw + struct.pack("<H16sHQ32s", 0, b"copc", 1000, len(pages), b"") + pages


@pytest.fixture(params=["generated", *SAMPLES])
def source(request, make_file):
    if request.param == "generated":
        return make_file("a.copc.laz", generate_copc())
    return request.getfixturevalue("data") / "formats" / request.param


def queries(path):
    with laspy.CopcReader.open(path) as reader:
        low, high = reader.header.mins, reader.header.maxs
        half = laspy.Bounds(low, np.array([(low[0] + high[0]) / 2, *high[1:]]))
        return [reader.query(), reader.query(level=0), reader.query(bounds=half)]


def test_the_generated_file_is_an_octree(make_file):
    everything, root, half = map(len, queries(make_file("a.copc.laz", generate_copc())))
    assert (everything, root) == (900, 100) and 400 < half < 500


@pytest.mark.parametrize("with_field", [False, True])
def test_the_octree_still_finds_its_points(source, relabel, with_field):
    x = np.asarray(laspy.read(source).X)
    output = relabel(source, "out.copc.laz", x % 200, {"twin": x} if with_field else {})
    for old, new in zip(queries(source), queries(output), strict=True):
        assert len(old) > 0
        assert np.array_equal(new["gps_time"], old["gps_time"])
        assert np.array_equal(new["classification"], old["X"] % 200)
        assert not with_field or np.array_equal(new["twin"], old["X"])


def test_a_chunk_size_of_zero_means_that_it_varies(make_file, relabel):
    codes = np.arange(900) % 9
    usual = relabel(make_file("a.copc.laz", generate_copc()), "b.copc.laz", codes)
    zero = relabel(make_file("c.copc.laz", generate_copc(chunk_size=0)), "d.copc.laz", codes)
    assert zero.read_bytes() == usual.read_bytes()


def test_plain_las_has_no_octree(source, relabel):
    output = relabel(source, "plain.las")
    assert b"copc" not in output.read_bytes()
    assert laspy.read(output).header.parse_crs() == laspy.read(source).header.parse_crs()


def test_only_copc_gives_copc(make_las, relabel):
    with pytest.raises(PcsegError, match="only a COPC input"):
        relabel(make_las("a.laz"), "b.copc.laz")


def test_a_page_that_lists_itself_is_refused(make_file, relabel):
    raw = generate_copc()
    root, size = struct.unpack_from("<QQ", raw, INFO_AT + 40)
    struct.pack_into("<Qii", raw, root + 16, root, size, -1)
    with pytest.raises(PcsegError, match="COPC index"):
        relabel(make_file("loop.copc.laz", raw), "out.copc.laz")
