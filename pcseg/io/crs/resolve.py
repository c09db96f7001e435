"""Decide between the options, the file's own records and a .prj beside it."""

from dataclasses import replace
from pathlib import Path

from pcseg.io.crs.reference import DEGREE, Reference, unit_named
from pcseg.io.crs.wkt import from_pyproj, from_wkt
from pcseg.io.faults import CoordinateFault, Fault, reading
from pcseg.io.paths import companion

MAX_CRS_BYTES = 1 << 20


def resolve(
    scan: Path | None, stated: list[Reference], units: str | None, crs: str | None
) -> tuple[Reference, list[str]]:
    """The reference to go by, and remarks for the user. `stated` is in order of trust."""
    if crs is not None:
        stated = [_from_crs_option(crs)]
    elif scan and (prj := companion(scan, ".prj")):
        stated = [*stated, _from_prj(prj, needed=units is None and not _first_usable(stated))]
    vertical = next((source.vertical for source in stated if source.vertical), None)
    depth = any(source.depth for source in stated)
    reference = replace(_first_usable(stated) or Reference(), vertical=vertical, depth=depth)
    if units is not None:
        return _with_units(reference, units), []
    if reference.geocentric:
        raise CoordinateFault(
            "its CRS is geocentric, so Z is not up. Reproject it to a map CRS or, "
            "if the file is wrong about that, give its real CRS with --crs."
        )
    if reference.horizontal:
        return reference, []
    return reference, ["no CRS states the units, so metres are assumed; --units overrides this"]


def _first_usable(stated: list[Reference]) -> Reference | None:
    return next((source for source in stated if source.horizontal or source.geocentric), None)


def _from_crs_option(crs: str) -> Reference:
    if reference := _first_usable([from_pyproj(crs)]):
        return reference
    raise Fault(f"--crs {crs!r} is not a known horizontal CRS. Give a code such as EPSG:2154.")


def _from_prj(prj: Path, *, needed: bool) -> Reference:
    with reading(prj), prj.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_CRS_BYTES).strip()
        reference = from_wkt(text)
        if text and reference == Reference():
            reference = from_pyproj(text)
        if text and needed and not _first_usable([reference]):
            raise Fault("holds no CRS that pcseg can read. Pass --units or --crs.")
    return reference


def _with_units(reference: Reference, option: str) -> Reference:
    units = [unit_named(name) for name in option.split(",")]
    if None in units or len(units) > 2 or units[1:] == [DEGREE]:
        raise Fault(
            f"--units {option!r} is not understood. Give m, ft, us-ft, cm, mm or deg, "
            "or one for XY and one for Z, such as m,us-ft."
        )
    vertical = units[1] if len(units) == 2 else None
    return replace(reference, horizontal=units[0], vertical=vertical, geocentric=False)
