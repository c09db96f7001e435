"""What a review gives."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import shapely


@dataclass(frozen=True)
class Place:
    """In the scan's own coordinates and units."""

    outline: shapely.Polygon
    x: float  # of a point inside it
    y: float
    reason: str
    score: float  # from 0 to 1
    area: float
    file_class: str  # of most of the points that gave the reason; empty if it has none
    model_class: str
    file: str


@dataclass(frozen=True)
class Review:
    layer: Path
    report: Path
    places: list[Place]  # worst first
    counts: dict[Path, Counter[int]]  # the points of each code in each file
    failed: dict[Path, str]  # with the cause
    area_unit: str
    decimals: int  # that tell a place's coordinates

    def table(self, count: int) -> tuple[list[str], list[list[str]]]:
        """The titles and the rows of the worst places."""
        titles = ["Place", "Reason", "In the file", "By the model", f"Area, {self.area_unit}"]
        rows = [
            [
                str(rank),
                own.reason,
                own.file_class or "-",
                own.model_class or "-",
                f"{math.ceil(own.area):,}",
                *(f"{axis:.{self.decimals}f}" for axis in (own.x, own.y)),
                own.file,
            ]
            for rank, own in enumerate(self.places[:count], 1)
        ]
        return [*titles, "X", "Y", "File"], rows
