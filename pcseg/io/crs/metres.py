"""Turn coordinates into true metres, in place."""

import numpy as np

from pcseg.io.crs.reference import DEGREE, Reference
from pcseg.io.faults import Fault
from pcseg.io.streams import blocks

_MERCATOR_RADIUS = 6378137.0
_SAMPLE_SIZE = 10_000


def to_metres(xyz: np.ndarray, reference: Reference) -> None:
    if reference.horizontal is None and _plainly_degrees(xyz):
        raise Fault(
            "it has no CRS, and its coordinates look like degrees. "
            "Pass --crs (such as EPSG:4326) if they are, or --units m if they are not."
        )
    with np.errstate(all="ignore"):  # an absurd point turns non-finite, and only that point
        for axis, unit in enumerate((reference.xy, reference.xy, reference.z)):
            if unit.metres != 1:
                xyz[:, axis] *= unit.metres
        if reference.xy == DEGREE:
            _project(xyz)
        elif reference.mercator:
            _mercator_to_degrees(xyz)
            _project(xyz)


def _on_the_globe(xyz: np.ndarray) -> np.ndarray:
    return (np.abs(xyz[:, 0]) <= 360) & (np.abs(xyz[:, 1]) <= 90)


def _plainly_degrees(xyz: np.ndarray) -> bool:
    """Read as metres, is the scan a needle, or a speck far from the origin?"""
    sample = xyz[:: len(xyz) // _SAMPLE_SIZE + 1]
    sample = sample[np.isfinite(sample).all(axis=1)]
    if len(sample) < 10 or _on_the_globe(sample).mean() < 0.9:
        return False
    low, high = np.quantile(sample, [0.1, 0.9], axis=0, method="nearest")
    width, height = (high - low)[:2].max(), high[2] - low[2]
    return bool(0 < width < 0.5 and (height > 100 * width or abs(low[:2]).max() > 1000 * width))


def _mercator_to_degrees(xyz: np.ndarray) -> None:
    for block in blocks(len(xyz), xyz.strides[0]):
        angles = xyz[block, :2] / _MERCATOR_RADIUS
        xyz[block, 0] = np.degrees(angles[:, 0])
        xyz[block, 1] = np.degrees(np.arctan(np.sinh(angles[:, 1])))


def _project(xyz: np.ndarray) -> None:
    """Project about the whole degree nearest the median, which strays and order do not move."""
    import pyproj

    valid = _on_the_globe(xyz)
    if 2 * valid.sum() < (np.isfinite(xyz[:, 0]) & np.isfinite(xyz[:, 1])).sum():
        raise Fault("its coordinates do not fit its CRS. Pass the right --crs or --units.")
    if not valid.any():
        return
    lon, lat = (round(np.quantile(xyz[valid, axis], 0.5, method="lower")) for axis in (0, 1))
    projection = pyproj.Proj(proj="tmerc", lon_0=lon, lat_0=lat, ellps="WGS84")
    for block in blocks(len(xyz), xyz.strides[0]):
        xyz[block, 0], xyz[block, 1] = projection(xyz[block, 0], xyz[block, 1])
