import struct

import laspy
import numpy as np
import pytest

from pcseg.core.errors import PcsegError

NAMES = ["copc_pf7.copc.laz", "copc_paged.copc.laz", "copc_degrees.copc.laz"]


def queries(path):
    with laspy.CopcReader.open(path) as reader:
        low, high = reader.header.mins, reader.header.maxs
        half = laspy.Bounds(low, np.array([(low[0] + high[0]) / 2, *high[1:]]))
        return [reader.query(), reader.query(level=0), reader.query(bounds=half)]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("with_field", [False, True])
def test_the_octree_still_finds_its_points(data, relabel, name, with_field):
    source = data / "formats" / name
    x = np.asarray(laspy.read(source).X)
    output = relabel(source, name, x % 200, {"twin": x} if with_field else {})
    for old, new in zip(queries(source), queries(output), strict=True):
        assert len(old) > 0
        assert np.array_equal(new["gps_time"], old["gps_time"])
        assert np.array_equal(new["classification"], old["X"] % 200)
        assert not with_field or np.array_equal(new["twin"], old["X"])


@pytest.mark.parametrize("name", NAMES)
def test_plain_las_has_no_octree(data, relabel, name):
    source = data / "formats" / name
    output = relabel(source, "plain.las")
    assert b"copc" not in output.read_bytes()
    assert laspy.read(output).header.parse_crs() == laspy.read(source).header.parse_crs()


def test_only_copc_gives_copc(make_las, relabel):
    with pytest.raises(PcsegError, match="only a COPC input"):
        relabel(make_las("a.laz"), "b.copc.laz")


def test_a_page_that_lists_itself_is_refused(data, make_file, relabel):
    raw = bytearray((data / "formats" / NAMES[0]).read_bytes())
    root, size = struct.unpack_from("<QQ", raw, 375 + 54 + 40)
    struct.pack_into("<Qii", raw, root + 16, root, size, -1)
    with pytest.raises(PcsegError, match="COPC index"):
        relabel(make_file("loop.copc.laz", raw), "out.copc.laz")
