"""Turn coordinates into true metres, in place."""

import numpy as np

from pcseg.io.crs.centres import Centre
from pcseg.io.crs.globe import on_the_globe, stretch, to_degrees
from pcseg.io.crs.reference import Reference
from pcseg.io.faults import CoordinateFault

_HARMLESS_STRETCH = 0.02


def needs_projecting(reference: Reference, centre: Centre) -> bool:
    return reference.is_angular or stretch(reference, *centre) > _HARMLESS_STRETCH


def to_metres(xyz: np.ndarray, reference: Reference, centre: Centre | None) -> None:
    """With a centre, x and y go through a transverse Mercator about it."""
    xy, z = reference.xy.metres, -reference.z.metres if reference.depth else reference.z.metres
    if centre:
        import pyproj

        projection = pyproj.Proj(proj="tmerc", lon_0=centre[0], lat_0=centre[1], ellps="WGS84")
        xyz[:, 0], xyz[:, 1] = projection(*to_degrees(xyz[:, :2], reference).T)
        xy = 1
    with np.errstate(all="ignore"):  # an absurd point turns non-finite, and only that point
        for axis, factor in enumerate((xy, xy, z)):
            if factor != 1:
                xyz[:, axis] *= factor


def refuse_plain_degrees(sample: np.ndarray, reference: Reference) -> None:
    if reference.horizontal is None and _plainly_degrees(sample):
        raise CoordinateFault(
            "it has no CRS, and its coordinates look like degrees. "
            "Pass --crs (such as EPSG:4326) if they are, or --units m if they are not."
        )


def _plainly_degrees(sample: np.ndarray) -> bool:
    """Read as metres, is the scan a needle, or a speck far from the origin?"""
    sample = sample[np.isfinite(sample).all(axis=1)]
    if len(sample) < 10 or on_the_globe(sample).mean() < 0.9:
        return False
    low, high = np.quantile(sample, [0.1, 0.9], axis=0, method="nearest")
    width, height = (high - low)[:2].max(), high[2] - low[2]
    return bool(0 < width < 0.5 and (height > 100 * width or abs(low[:2]).max() > 1000 * width))
