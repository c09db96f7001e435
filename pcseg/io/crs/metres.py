"""Turn coordinates into true metres, in place."""

import numpy as np

from pcseg.io.crs.reference import DEGREE, Reference
from pcseg.io.faults import Fault

_MERCATOR_RADIUS = 6378137.0

Centre = tuple[int, int] | None  # the longitude and latitude about which angles are projected


def to_metres(xyz: np.ndarray, reference: Reference, centre: Centre) -> None:
    with np.errstate(all="ignore"):  # an absurd point turns non-finite, and only that point
        _to_metres_or_degrees(xyz, reference)
    if centre:
        import pyproj

        projection = pyproj.Proj(proj="tmerc", lon_0=centre[0], lat_0=centre[1], ellps="WGS84")
        xyz[:, 0], xyz[:, 1] = projection(xyz[:, 0], xyz[:, 1])


def find_centre(sample: np.ndarray, reference: Reference) -> Centre:
    """The whole degree nearest the median, which strays and order do not move."""
    with np.errstate(all="ignore"):
        _to_metres_or_degrees(sample, reference)
    valid = _on_the_globe(sample)
    if 2 * valid.sum() < np.isfinite(sample[:, :2]).all(axis=1).sum():
        raise Fault("its coordinates do not fit its CRS. Pass the right --crs or --units.")
    lon, lat = (
        np.quantile(sample[valid, :2], 0.5, axis=0, method="lower") if valid.any() else (0, 0)
    )
    return round(lon), round(lat)


def refuse_plain_degrees(sample: np.ndarray, reference: Reference) -> None:
    if reference.horizontal is None and _plainly_degrees(sample):
        raise Fault(
            "it has no CRS, and its coordinates look like degrees. "
            "Pass --crs (such as EPSG:4326) if they are, or --units m if they are not."
        )


def _to_metres_or_degrees(xyz: np.ndarray, reference: Reference) -> None:
    for axis, unit in enumerate((reference.xy, reference.xy, reference.z)):
        if unit.metres != 1:
            xyz[:, axis] *= unit.metres
    if reference.mercator and reference.xy != DEGREE:
        xyz[:, 0] = np.degrees(xyz[:, 0] / _MERCATOR_RADIUS)
        xyz[:, 1] = np.degrees(np.arctan(np.sinh(xyz[:, 1] / _MERCATOR_RADIUS)))


def _on_the_globe(xyz: np.ndarray) -> np.ndarray:
    return (np.abs(xyz[:, 0]) <= 360) & (np.abs(xyz[:, 1]) <= 90)


def _plainly_degrees(sample: np.ndarray) -> bool:
    """Read as metres, is the scan a needle, or a speck far from the origin?"""
    sample = sample[np.isfinite(sample).all(axis=1)]
    if len(sample) < 10 or _on_the_globe(sample).mean() < 0.9:
        return False
    low, high = np.quantile(sample, [0.1, 0.9], axis=0, method="nearest")
    width, height = (high - low)[:2].max(), high[2] - low[2]
    return bool(0 < width < 0.5 and (height > 100 * width or abs(low[:2]).max() > 1000 * width))
