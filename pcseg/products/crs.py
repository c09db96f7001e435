"""A scan's CRS, as GIS files must state it."""

import io
import re
import struct
from typing import Any

import pyproj
import rasterio
from PIL import Image, TiffImagePlugin, TiffTags

from pcseg.io.crs import Reference
from pcseg.io.crs.reference import Unit

_PIXEL_SCALE, _TIE_POINT, _KEYS, _DOUBLES, _TEXTS = 33550, 33922, 34735, 34736, 34737


def crs_of(reference: Reference) -> str | None:
    """WKT, in the units that the points really have. None if PROJ knows no such CRS."""
    definition = reference.definition
    try:
        crs = pyproj.CRS(
            _from_keys(definition) if re.fullmatch("[0-9a-f]+", definition) else definition
        )
        description = crs.to_json_dict()
        if _set_units(description, {"ProjectedCRS": reference.xy, "VerticalCRS": reference.z}):
            crs = pyproj.CRS(description)
    except pyproj.exceptions.CRSError:
        return None
    return crs.to_wkt()


def _from_keys(hexadecimal: str) -> str:
    """GDAL reads a user-defined projection's GeoTIFF keys only from a GeoTIFF."""
    data = bytes.fromhex(hexadecimal)
    rows = list(struct.iter_unpack("<4H", data[: len(data) // 8 * 8]))
    keys = [key for key in rows[1 : rows[0][3] + 1] if key[0] and key[1] != _TEXTS]
    doubles = [
        value for (value,) in struct.iter_unpack("<d", data[(rows[0][3] + 1) * 8 : len(rows) * 8])
    ]
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags.tagtype |= {_KEYS: TiffTags.SHORT}
    tags[_KEYS] = (1, 1, 0, len(keys), *(word for key in keys for word in key))
    for tag, values in {
        _PIXEL_SCALE: [2] * 3,
        _TIE_POINT: [0] * 6,
        _DOUBLES: doubles or [0],
    }.items():
        tags.tagtype[tag], tags[tag] = TiffTags.DOUBLE, tuple(map(float, values))
    Image.new("L", (1, 1)).save(tiff := io.BytesIO(), "TIFF", tiffinfo=tags)
    with rasterio.MemoryFile(tiff.getvalue()) as file, file.open() as image:
        return image.crs.to_wkt() if image.crs and image.crs.is_projected else ""


def _set_units(crs: dict[str, Any], units: dict[str, Unit]) -> bool:
    """Whether that changed its PROJJSON. Surveys in feet often carry the code for metres."""
    parts = [*crs.get("components", ()), *filter(None, [crs.get("source_crs")])]
    changed = any([_set_units(part, units) for part in parts])  # noqa: C419
    for axis in crs["coordinate_system"]["axis"] if crs["type"] in units else ():
        unit, stated = units[crs["type"]], axis["unit"]
        if abs(unit.metres - (1 if stated == "metre" else stated["conversion_factor"])) > 1e-9:
            axis["unit"] = {
                "type": "LinearUnit",
                "name": unit.name,
                "conversion_factor": unit.metres,
            }
            changed = True
    if changed:
        crs.pop("id", None)
    return changed
