"""The way back from pcseg's metres to a scan's own coordinates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyproj

from pcseg.core.cloud import Cloud
from pcseg.io import Scan
from pcseg.io.crs import Reference
from pcseg.io.crs.centres import Centre
from pcseg.io.crs.reference import DEGREE, FOOT, US_FOOT
from pcseg.io.crs.wkt import identify
from pcseg.products.crs import crs_of


@dataclass(frozen=True)
class Frame:
    reference: Reference
    centre: Centre | None  # of the projection that gave the metres, as for a scan in degrees

    @classmethod
    def of(cls, scan: Scan) -> Self:
        return cls(scan.reference, scan.centre())

    @cached_property
    def crs(self) -> str | None:
        """As WKT."""
        return crs_of(self.reference)

    @property
    def identity(self) -> tuple[str, str]:
        """The same for scans whose outputs can share a layer."""
        reference = self.reference
        units = replace(reference, horizontal=reference.xy).describe_units()
        return identify(reference.definition), units

    @property
    def height_datum(self) -> str:
        """Empty unless the scan states one."""
        for part in pyproj.CRS(self.crs).sub_crs_list[1:] if self.crs else ():
            datum = (part.source_crs or part).datum if part.is_bound else part.datum
            if datum and "unknown" not in datum.name.lower():
                return datum.name
        return ""

    @property
    def scale(self) -> np.ndarray:
        """Metres to a unit of x, and to one of y."""
        if not self.centre:
            return np.full(2, self.reference.xy.metres)
        origin, *steps = self.to_own(np.array([[0.0, 0], [-1, 0], [0, 1]]))
        return 1 / np.linalg.norm(steps - origin, axis=1)

    @property
    def area_unit(self) -> tuple[str, float]:
        """Its name, and the m2 in it. It is the square foot for a scan in feet."""
        unit = self.reference.xy
        return ("ft2", unit.metres**2) if unit in (FOOT, US_FOOT) else ("m2", 1)

    def to_own(self, xy: np.ndarray) -> np.ndarray:
        reference = self.reference
        if not self.centre:
            return xy / reference.xy.metres
        lon, lat = self.centre
        about = pyproj.Proj(proj="tmerc", lon_0=lon, lat_0=lat, ellps="WGS84")
        degrees = about(xy[:, 0], xy[:, 1], inverse=True)
        if reference.xy == DEGREE:
            return np.column_stack(degrees)
        own = pyproj.Proj("EPSG:3857" if reference.mercator else reference.definition)
        unit = own.crs.axis_info[0].unit_conversion_factor
        return np.column_stack(own(*degrees)) * (unit / reference.xy.metres)

    def own_heights(self, z: np.ndarray) -> np.ndarray:
        return z / (-self.reference.z.metres if self.reference.depth else self.reference.z.metres)

    def squared(self, cloud: Cloud) -> Cloud:
        """With x and y as its own times `scale`, so that its own grid has straight lines."""
        if not self.centre:
            return cloud
        plan = self.to_own(cloud.xyz[:, :2]) * self.scale
        return replace(cloud, xyz=np.column_stack([plan, cloud.xyz[:, 2]]))
