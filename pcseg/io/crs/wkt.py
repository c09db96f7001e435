"""Units from well-known text, version 1 or 2.

PROJ rejects some WKT found in real files and is slow to load, and the units are easy to pick out.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from pcseg.io.crs.reference import DEGREE, Reference, Unit, unit_named

_TOKEN = re.compile(r'"((?:[^"]|"")*)"|([^\s"\[\](),]+)\s*([\[(])?|([\])])')
_MERCATOR = re.compile(
    r"(pseudo|web|world|global).mercator|mercator.auxiliary|popular.visuali", re.IGNORECASE
)
_NARROW = re.compile(r"transverse.mercator|gauss.kr|lambert.con", re.IGNORECASE)
_NARROW_DEGREES = 12  # between a cone's standard parallels, where its scale is then within 0.6%
_LOCAL = {"LOCAL_CS", "ENGCRS", "ENGINEERINGCRS"}
_PLANAR = {"PROJCS", "PROJCRS", "PROJECTEDCRS", *_LOCAL}
_GEODETIC = {"GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEOCCS", "GEODCRS", "GEODETICCRS"}
_VERTICAL = {"VERT_CS", "VERTCS", "VERTCRS", "VERTICALCRS"}
_MAX_DEPTH = 32


@dataclass
class _Node:
    keyword: str
    values: list[str] = field(default_factory=list)
    children: list[_Node] = field(default_factory=list)

    def find(self, keywords: set[str]) -> Iterator[_Node]:
        for child in self.children:
            if child.keyword in keywords:
                yield child
            elif child.keyword != "TARGETCRS":  # of a datum shift, not of the coordinates
                yield from child.find(keywords)


def from_wkt(text: str) -> Reference:
    """Whatever the text states; an empty Reference if it is not WKT."""
    root = _parse(text)
    heights = [unit for node in root.find(_VERTICAL) for unit in _lengths(node)]
    system = next(root.find(_PLANAR | _GEODETIC), _Node(""))
    lengths = _lengths(system)
    name = next((node.values[0] for node in (*root.children, system) if node.values), "")
    real = system.keyword in (_PLANAR | _GEODETIC) - _LOCAL
    named = Reference("".join(filter(str.isprintable, name)), definition=text if real else "")
    if system.keyword in _GEODETIC:
        cartesian = any("cartesian" in str(cs.values).lower() for cs in system.find({"CS"}))
        if cartesian or system.keyword == "GEOCCS":
            return replace(named, geocentric=True)
        horizontal, heights = [DEGREE], heights + lengths
    else:
        horizontal, heights = lengths, heights + lengths[2:]
    return replace(
        named,
        horizontal=next(iter(horizontal), None),
        vertical=next(iter(heights), None),
        mercator=system.keyword in _PLANAR and bool(_MERCATOR.search(text)),
        depth=any(map(_points_down, [system, *root.find(_VERTICAL)])),
        wide=system.keyword in _PLANAR - _LOCAL and not _is_narrow(system),
    )


@cache
def from_pyproj(definition: str) -> Reference:
    """Look up anything that PROJ knows; an empty Reference if it does not."""
    import pyproj

    try:
        return from_wkt(pyproj.CRS(definition).to_wkt())
    except pyproj.exceptions.CRSError:
        return Reference()


@cache
def identify(definition: str) -> str:
    """The same for all the ways to state one horizontal CRS, as far as PROJ can tell."""
    import pyproj

    try:
        crs = pyproj.CRS(definition)
    except pyproj.exceptions.CRSError:
        return definition
    crs = (crs.sub_crs_list or [crs])[0]
    crs = crs.source_crs if crs.is_bound and crs.source_crs else crs
    return str(crs.to_epsg() or crs.to_wkt())


def _parse(text: str) -> _Node:
    path = [_Node("")]
    for quoted, word, opening, closing in _TOKEN.findall(text):
        if opening:
            if len(path) == _MAX_DEPTH:
                return _Node("")
            path[-1].children.append(node := _Node(word.upper()))
            path.append(node)
        elif not closing:
            path[-1].values.append(quoted or word)
        elif len(path) > 1:
            path.pop()
    return path[0]


def _points_down(system: _Node) -> bool:
    for node in system.children:
        name, value = (word.lower() for word in [*node.values, "", ""][:2])
        by_esri = (node.keyword, name) == ("PARAMETER", "direction") and value.startswith("-")
        if by_esri or (node.keyword, value) == ("AXIS", "down"):
            return True
    return False


def _is_narrow(system: _Node) -> bool:
    """Most surveys are on a grid that was made for their place, and need not wait for PROJ."""
    methods = [name for node in system.find({"PROJECTION", "METHOD"}) for name in node.values]
    parameters = [node.values for node in system.find({"PARAMETER"}) if len(node.values) > 1]
    try:
        parallels = [float(value) for name, value, *_ in parameters if "parallel" in name.lower()]
    except ValueError:
        return False
    spread = max(parallels, default=0) - min(parallels, default=0)
    return any(map(_NARROW.search, methods)) and spread <= _NARROW_DEGREES


def _lengths(system: _Node) -> list[Unit]:
    """The units of length of a system's axes, leaving out those of its parameters."""
    axes = [node for axis in system.children if axis.keyword == "AXIS" for node in axis.children]
    keywords = {"LENGTHUNIT"} if system.keyword in _GEODETIC else {"LENGTHUNIT", "UNIT"}
    units = (_unit(node) for node in system.children + axes if node.keyword in keywords)
    return [unit for unit in units if unit and unit != DEGREE]


def _unit(node: _Node) -> Unit | None:
    try:
        name, metres = node.values[0], float(node.values[1])
    except IndexError, ValueError:
        return None
    # The name comes first: real files say UNIT["US survey foot",1.0].
    return unit_named(name) or (Unit(name, metres) if 1e-6 < metres < 1e6 else None)
