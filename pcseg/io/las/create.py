"""Write a new file, for generated scenes."""

import io
from pathlib import Path

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.core.safe import atomic_write
from pcseg.io.paths import LAS_SUFFIXES

_SCALE = 0.001
_UTM_31_NORTH = 32631


def write_cloud(target: Path, cloud: Cloud) -> None:
    """Write LAS 1.4 or LAZ, point format 6, to the millimetre."""
    import laspy
    import pyproj

    if target.suffix.lower() not in LAS_SUFFIXES:
        raise PcsegError(f"{target}: the name must end in .las or .laz.")
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.generating_software = "pcseg"
    header.scales = np.full(3, _SCALE)
    header.offsets = np.floor(cloud.xyz.min(axis=0)) if len(cloud) else np.zeros(3)
    header.add_crs(pyproj.CRS.from_epsg(_UTM_31_NORTH))
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(cloud), header=header))
    if len(cloud):
        las.x, las.y, las.z = cloud.xyz.T
        las.return_number, las.number_of_returns = cloud.return_number, cloud.number_of_returns
        las.classification, las.withheld = cloud.codes, cloud.withheld
    # In memory first: lazrs would hide a full disk behind an error of its own.
    las.write(encoded := io.BytesIO(), do_compress=target.suffix.lower() == ".laz")
    with atomic_write(target) as out:
        out.write(encoded.getbuffer())
