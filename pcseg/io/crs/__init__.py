"""What a scan's coordinates mean, and how to turn them into true metres."""

from pcseg.io.crs.geokeys import from_geokeys
from pcseg.io.crs.reference import Reference
from pcseg.io.crs.resolve import resolve
from pcseg.io.crs.wkt import from_wkt

__all__ = ["Reference", "from_geokeys", "from_wkt", "resolve"]
