"""A LAZ file whose table of chunks is lost still gives all its points, or says that it cannot."""

import struct

import laspy
import numpy as np
import pytest

from pcseg.core.errors import PcsegError

COUNT = 60_000  # two chunks


@pytest.fixture(scope="module", params=[1, 6])
def whole(request, tmp_path_factory):
    scan = laspy.create(point_format=request.param)
    scan.x, scan.y, scan.z = np.random.default_rng(0).random((3, COUNT)) * 100
    scan.write(path := tmp_path_factory.mktemp("laz") / "a.laz")
    return path


def without_table(path, how):
    raw = bytearray(path.read_bytes())
    (start,) = struct.unpack_from("<I", raw, 96)
    (table,) = struct.unpack_from("<q", raw, start)
    pointer = {"stopped": start, "unlisted": start, "streamed": -1, "cut": table}[how]
    struct.pack_into("<q", raw, start, pointer)
    return raw if how == "unlisted" else raw[:table]


@pytest.mark.parametrize("how", ["stopped", "unlisted", "streamed", "cut"])
def test_the_output_is_whole_again(whole, make_file, relabel, how):
    codes, expected = np.arange(COUNT) % 7, laspy.read(whole)
    expected.classification = codes
    output = relabel(make_file("lost.laz", without_table(whole, how)), "out.laz", codes)
    found = laspy.read(output, laz_backend=laspy.LazBackend.LazrsParallel)  # needs the table
    assert found.points.array.tobytes() == expected.points.array.tobytes()


@pytest.mark.parametrize("claimed", [0, 50_000, COUNT - 50, COUNT + 50])
def test_a_wrong_count_is_refused(whole, make_file, read, claimed):
    raw = without_table(whole, "stopped")
    for at in (107, 247)[: 1 + (raw[25] >= 4)]:
        struct.pack_into("<I", raw, at, claimed)
    with pytest.raises(PcsegError, match="damaged"):
        read(make_file("lost.laz", raw))


def test_lost_points_are_refused(whole, make_file, read):
    with pytest.raises(PcsegError, match=f"claims {COUNT} points"):
        read(make_file("lost.laz", without_table(whole, "stopped")[:-500]))
