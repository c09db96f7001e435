"""What one scan holds, in figures that add up over a delivery."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcseg.core.progress import Advance
from pcseg.io import ReadOptions, open_scan
from pcseg.io.census import Census
from pcseg.io.faults import UnclearCoordinates
from pcseg.scene.measures import measure

_SAMPLE_POINTS = 200_000


class Inventory(NamedTuple):
    points: int
    bounds: np.ndarray  # in metres
    density: float  # 0 if it cannot be measured
    frame: str  # the same for scans whose bounds can be joined
    facts: dict[str, str]
    classes: Counter[tuple[int, bool]]  # by code, and whether that follows the LAS convention
    notes: list[str]


def take_inventory(
    reading: ReadOptions, advance: Advance, path: Path, threads: int | None
) -> Inventory:
    """It advances by 1 in all."""
    try:
        return _count(reading, advance, path, threads)
    except UnclearCoordinates as error:  # a user who was refused comes here to see why
        own = _count(replace(reading, units="m"), advance, path, threads)
        return own._replace(density=0, facts=own.facts | {"units": "unclear"}, notes=[str(error)])


def _count(reading: ReadOptions, advance: Advance, path: Path, threads: int | None) -> Inventory:
    with open_scan(path, reading) as scan:
        census = Census.of(scan, _SAMPLE_POINTS, threads, lambda n: advance(n / max(scan.count, 1)))
        codes = census.codes if scan.has_labels else {}
        return Inventory(
            scan.count,
            census.bounds,
            measure(census.sample, scan.count).density,
            scan.frame(),
            scan.describe(),
            Counter({(code, scan.asprs): count for code, count in codes.items()}),
            [f"{path}: {note}" for note in scan.notes],
        )
