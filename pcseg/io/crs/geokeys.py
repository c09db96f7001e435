"""Units from GeoTIFF keys."""

import struct

from pcseg.io.crs.reference import DEGREE, FOOT, METRE, US_FOOT, Reference, Unit
from pcseg.io.crs.wkt import from_pyproj

_MODEL, _GEOGRAPHIC_CRS, _PROJECTED_CRS, _PROJECTION_METHOD = 1024, 2048, 3072, 3075
_XY_UNIT, _XY_UNIT_SIZE, _VERTICAL_CRS, _Z_UNIT = 3076, 3077, 4096, 4099
_GEOGRAPHIC_MODEL, _GEOCENTRIC_MODEL = 2, 3
_USER_DEFINED = 32767
_DOUBLES_TAG = 34736
_UNITS = {9001: METRE, 9002: FOOT, 9003: US_FOOT}
_MERCATORS = {3395, 3785, 3857}


def from_geokeys(directory: bytes, doubles: bytes) -> Reference:
    """A unit key outranks the EPSG code: surveys in feet often carry the code for metres."""
    entries = list(struct.iter_unpack("<4H", directory[8 : len(directory) // 8 * 8]))
    keys = {key: value for key, tag, _, value in entries if tag == 0}
    if keys.get(_MODEL) == _GEOCENTRIC_MODEL:
        return Reference(geocentric=True)
    heights = _look_up(keys.get(_VERTICAL_CRS))
    vertical = _unit(keys.get(_Z_UNIT)) or heights.vertical
    projected = keys.get(_PROJECTED_CRS)
    planar = _is_epsg(projected) or keys.keys() & {_MODEL, _PROJECTION_METHOD, _XY_UNIT}
    geographic = keys.get(_MODEL) == _GEOGRAPHIC_MODEL or (_GEOGRAPHIC_CRS in keys and not planar)
    if geographic and not _is_epsg(projected):
        name = _name(keys.get(_GEOGRAPHIC_CRS))
        return Reference(name, DEGREE, vertical, depth=heights.depth, definition=name)
    known = _look_up(projected)
    horizontal = _unit(keys.get(_XY_UNIT)) or _own_unit(entries, doubles) or known.horizontal
    own = (directory + doubles).hex() if _PROJECTION_METHOD in keys else ""
    return Reference(
        _name(projected), horizontal, vertical, mercator=projected in _MERCATORS,
        depth=heights.depth, definition=_name(projected) if _is_epsg(projected) else own,
        wide=known.wide,
    )  # fmt: skip


def _is_epsg(code: int | None) -> bool:
    return code not in (None, 0, _USER_DEFINED)


def _name(code: int | None) -> str:
    return f"EPSG:{code}" if _is_epsg(code) else "user-defined" if code else ""


def _look_up(code: int | None) -> Reference:
    return from_pyproj(f"EPSG:{code}") if _is_epsg(code) else Reference()


def _unit(code: int | None) -> Unit | None:
    if code in _UNITS:
        return _UNITS[code]
    if not _is_epsg(code):
        return None
    from pyproj.database import get_units_map

    known = get_units_map("EPSG", "linear").values()
    return next((Unit(u.name, u.conv_factor) for u in known if u.code == str(code)), None)


def _own_unit(entries: list[tuple[int, ...]], doubles: bytes) -> Unit | None:
    for key, tag, _, index in entries:
        if (key, tag) == (_XY_UNIT_SIZE, _DOUBLES_TAG) and 8 * index + 8 <= len(doubles):
            (metres,) = struct.unpack_from("<d", doubles, 8 * index)
            if 1e-6 < metres < 1e6:
                return Unit(f"units of {metres:g} m", metres)
    return None
