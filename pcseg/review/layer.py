"""The places in their scans' own coordinates, and as a layer for a GIS."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import shapely

from pcseg.pictures.page import short_names
from pcseg.products.geopackage import write_layer
from pcseg.products.inputs import Inputs
from pcseg.review.jobs import Finding, Findings
from pcseg.review.result import Place

_FIELDS = {
    "reason": object, "score": float, "area": float, "file_class": object, "model_class": object,
    "file": object, "x": float, "y": float,
}  # fmt: skip


def places_of(findings: Findings, inputs: Inputs, name_of: Callable[[int], str]) -> list[Place]:
    names = dict(zip(findings.counts, short_names(findings.counts), strict=True))

    def place(finding: Finding) -> Place:
        outline, reason, score, codes = finding.suspect
        frame = inputs.headers[finding.source].frame
        own, said = map(name_of, codes) if codes else ("", "")
        area = round(outline.area / frame.area_unit[1], 2)
        outline = shapely.transform(outline, frame.to_own)
        x, y = outline.point_on_surface().coords[0]
        return Place(outline, x, y, reason, round(score, 4), area, own, said, names[finding.source])

    return list(map(place, findings.found))


def write_places(path: Path, places: Sequence[Place], crs: str | None) -> None:
    columns = {"rank": np.arange(1, len(places) + 1, dtype=np.int32)}
    for name, kind in _FIELDS.items():
        columns[name] = np.array([getattr(place, name) for place in places], kind)
    write_layer(path, "places", [place.outline for place in places], columns, crs)
