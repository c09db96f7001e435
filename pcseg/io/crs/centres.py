"""The whole degree about which a scan is projected."""

from collections.abc import Iterable

import numpy as np

from pcseg.io.crs.globe import on_the_globe, to_degrees
from pcseg.io.crs.reference import Reference
from pcseg.io.faults import CoordinateFault

Centre = tuple[int, int]  # longitude and latitude
Centres = tuple[tuple[Centre, Centre], ...]  # a scan's own, and the one to take instead

_FARTHEST = 10  # degrees of the equator from a meridian, where lengths are 1.5% too long


def find_centre(xy: np.ndarray, reference: Reference) -> Centre | None:
    """The one nearest the median, which strays and order do not move."""
    degrees = to_degrees(xy, reference)
    valid = on_the_globe(degrees)
    if 2 * valid.sum() < np.isfinite(xy).all(axis=1).sum():
        if not reference.is_angular:
            return None  # its lengths are still the best that is known
        raise CoordinateFault(
            "its coordinates do not fit its CRS. Pass the right --crs or --units."
        )
    lon, lat = np.quantile(degrees[valid], 0.5, axis=0, method="lower") if valid.any() else (0, 0)
    return round(lon), round(lat)


def shared_centres(own: Iterable[Centre]) -> Centres:
    """Centres that touch, directly or through others, all take the middle one."""
    left, pairs = sorted(set(own)), []
    while left:
        region = [left.pop(0)]
        for centre in region:
            region += (touching := [other for other in left if _touch(centre, other)])
            left = [other for other in left if other not in touching]
        middle = sorted(region)[len(region) // 2]
        pairs += [(c, middle) for c in region if _apart(c, middle) <= _FARTHEST]
    return tuple(pairs)


def _touch(one: Centre, other: Centre) -> bool:
    return abs(one[1] - other[1]) <= 1 and _apart(one, other) <= 1


def _apart(one: Centre, other: Centre) -> float:
    """From east to west, in degrees of the equator."""
    return abs((one[0] - other[0] + 180) % 360 - 180) * np.cos(np.radians(one[1]))
