"""The footprints of each scan, kept for later runs, and the one layer that they make."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import shapely

from pcseg.io.faults import reading
from pcseg.products.footprints import Footprint
from pcseg.products.frame import Frame
from pcseg.products.geopackage import write_layer


def encode(footprints: Iterable[Footprint], frame: Frame) -> bytes:
    """In the scan's own coordinates."""
    scale = frame.scale
    rows = [
        [shapely.transform(outline, lambda xy: xy / scale).wkb_hex, *figures]
        for outline, *figures in footprints
    ]
    return json.dumps(rows).encode()


def write_buildings(path: Path, lists: Iterable[Path], frame: Frame) -> int:
    """Gives their number. One that several scans list comes once."""
    rows: dict[str, tuple[int, Footprint]] = {}
    for number, own in enumerate(lists):
        with reading(own):
            for shape, *figures in json.loads(own.read_bytes()):
                rows.setdefault(shape, (number, Footprint(shapely.from_wkb(shape), *figures)))
    found = _merged(sorted(rows.values(), key=lambda row: -row[1].area))
    found.sort(key=lambda own: own.outline.bounds)
    areas, heights, points = np.reshape([own[1:] for own in found], (-1, 3)).T
    columns = {
        "area": (areas / frame.area_unit[1]).round(2),
        "height": (heights / frame.reference.z.metres).round(2),
        "points": points.astype(np.int64),
    }
    write_layer(path, "buildings", [own.outline for own in found], columns, frame.crs)
    return len(found)


def _merged(rows: list[tuple[int, Footprint]]) -> list[Footprint]:
    """Two groups of files may each see only most of a vast building. The largest comes first."""
    found = {number: own for number, (_, own) in enumerate(rows)}
    outlines = np.array([own.outline for own in found.values()], object)
    for large, small in sorted(shapely.STRtree(outlines).query(outlines, "intersects").T.tolist()):
        if large < small and rows[large][0] != rows[small][0] and {large, small} <= found.keys():
            one, other = found[large], found[small]
            if one.outline.intersection(other.outline).area > 0.2 * other.outline.area:
                both = one.outline.union(found.pop(small).outline)
                more = both.area / one.outline.area
                found[large] = Footprint(
                    both, one.area * more, one.height, round(one.points * more)
                )
    return list(found.values())
