"""Where on the globe coordinates lie, and how true to scale their projection is there."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from pcseg.io.crs.reference import DEGREE, Reference

if TYPE_CHECKING:
    import pyproj

_MERCATOR_RADIUS = 6378137.0


def to_degrees(xy: np.ndarray, reference: Reference) -> np.ndarray:
    """Longitudes and latitudes, which are not finite where PROJ cannot tell them."""
    if reference.xy == DEGREE:
        return xy
    with np.errstate(all="ignore"):
        x, y = xy.T * reference.xy.metres
        if reference.mercator:  # files describe it in ways that PROJ rejects
            angles = x / _MERCATOR_RADIUS, np.arctan(np.sinh(y / _MERCATOR_RADIUS))
            return np.degrees(np.column_stack(angles))
        if not (known := _projection(reference.definition)):
            return np.full_like(xy, np.nan)
        projection, unit = known
        return np.column_stack(projection(x / unit, y / unit, inverse=True))


def on_the_globe(degrees: np.ndarray) -> np.ndarray:
    return (np.abs(degrees[:, 0]) <= 360) & (np.abs(degrees[:, 1]) <= 90)


def stretch(reference: Reference, lon: float, lat: float) -> float:
    """The share by which the projection's lengths are wrong there, in the worst direction."""
    if not (known := _projection(reference.definition)):
        return 0
    factors = known[0].get_factors(lon, np.clip(lat, -89.5, 89.5))
    worst = max(abs(factors.tissot_semimajor - 1), abs(factors.tissot_semiminor - 1))
    return worst if np.isfinite(worst) else 0


@cache
def _projection(definition: str) -> tuple[pyproj.Proj, float] | None:
    """With the metres in its unit."""
    import pyproj

    try:
        projection = pyproj.Proj(definition)
    except pyproj.exceptions.ProjError:
        return None
    unit = projection.crs.axis_info[0].unit_conversion_factor
    return (projection, unit) if projection.has_inverse else None
