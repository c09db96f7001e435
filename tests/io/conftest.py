"""Fixtures that make scans without pcseg, and one that passes a scan through it."""

import laspy
import numpy as np
import pytest

from pcseg.io import ReadOptions, open_scan


@pytest.fixture
def make_las(tmp_path):
    """Write a file through laspy, with random bytes in every field unless `xyz` is given."""

    def make(name="scan.las", point_format=6, count=200, xyz=None, vlrs=(), evlrs=(), extra=()):
        header = laspy.LasHeader(point_format=point_format)
        header.add_extra_dims([laspy.ExtraBytesParams(*field) for field in extra])
        header.vlrs.extend(vlrs)
        if xyz is None:
            noise = np.random.default_rng(0).bytes(count * header.point_format.size)
            points = laspy.PackedPointRecord.from_buffer(bytearray(noise), header.point_format)
            las = laspy.LasData(header, points)
        else:
            header.offsets, header.scales = xyz.min(axis=0), (np.ptp(xyz, axis=0) + 1e-3) / 1e9
            las = laspy.LasData(header)
            las.x, las.y, las.z = xyz.T
        if evlrs:
            las.evlrs = laspy.vlrs.vlrlist.VLRList(evlrs)
        las.write(tmp_path / name, laz_backend=laspy.LazBackend.Laszip if "laz" in name else None)
        return tmp_path / name

    return make


@pytest.fixture
def make_file(tmp_path):
    def make(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return make


@pytest.fixture
def make_ply(make_file):
    """Write a binary PLY of doubles."""

    def make(xyz, name="scan.ply"):
        header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(xyz)}\n"
        header += "".join(f"property double {axis}\n" for axis in "xyz") + "end_header\n"
        return make_file(name, header.encode() + np.asarray(xyz, "<f8").tobytes())

    return make


@pytest.fixture
def read():
    def read_cloud(path, **options):
        with open_scan(path, ReadOptions(**options)) as scan:
            return scan.read()

    return read_cloud


@pytest.fixture
def relabel(tmp_path):
    """Check, read and write in the order that `predict` does; return the output's path."""

    def run(source, name, codes=None, fields=None, **options):
        target, fields = tmp_path / name, fields or {}
        with open_scan(source, ReadOptions(**options)) as scan:
            possible = [] if codes is None else np.unique(codes).tolist()
            types = {field: values.dtype for field, values in fields.items()}
            scan.check_output(target, overwrite=False, codes=possible, fields=types)
            scan.read()
            scan.write(target, None if codes is None else np.asarray(codes), fields)
        return target

    return run
