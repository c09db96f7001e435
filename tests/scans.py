"""Scans for tests, written by laspy and not by the code under test."""

import laspy
import numpy as np
import pyproj


def write_las(path, cloud, *, codes=0, xyz=None, point_format=6, crs=None, scales=0.001, **fields):
    xyz = cloud.xyz if xyz is None else xyz
    header = laspy.LasHeader(point_format=point_format)
    header.scales = np.ones(3) * scales
    header.offsets = np.median(xyz, axis=0).round() if len(xyz) else np.zeros(3)
    if crs:
        header.add_crs(pyproj.CRS(crs))
    scan = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(xyz), header=header))
    if len(xyz):
        scan.x, scan.y, scan.z = xyz.T
        returns = {name: getattr(cloud, name) for name in ("return_number", "number_of_returns")}
        for name, values in {"classification": codes, **returns, **fields}.items():
            scan[name] = np.zeros(len(xyz), np.asarray(scan[name]).dtype) + values
    path.parent.mkdir(exist_ok=True, parents=True)
    scan.write(path)
    return path


def write_ply(path, xyz, **fields):
    columns = dict(zip("xyz", xyz.T, strict=True)) | fields
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(xyz)}"]
    lines += [f"property {values.dtype.name} {name}" for name, values in columns.items()]
    path.parent.mkdir(exist_ok=True, parents=True)
    header = "\n".join([*lines, "end_header\n"]).encode()
    path.write_bytes(header + np.rec.fromarrays(list(columns.values())).tobytes())
    return path


def codes_in(path):
    return np.array(laspy.read(path).classification)
