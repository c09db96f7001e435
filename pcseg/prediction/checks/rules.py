"""What real objects are like. Each rule names the pixels where the network's answer is not."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pcseg.model.roles import TERRAIN, Role
from pcseg.prediction.checks.regions import LONGEST_LOOK, Borders, Regions
from pcseg.prediction.overview import Plan
from pcseg.scene.terrain import slide


class Correction(NamedTuple):
    pixels: np.ndarray
    wrong: tuple[Role, ...]
    right: Role | None = None  # or else each point's runner-up
    above: np.ndarray | None = None  # only points above these heights
    below: np.ndarray | None = None


def buildings(plan: Plan) -> Iterator[Correction]:
    """A building has walls, and a roof that hides the ground."""
    roofs = Regions(plan, plan.rests_on("building"), step=2)
    borders = roofs.borders(plan.rests_on("building", *TERRAIN), look=3)
    walls = _is_wall(borders)
    slopes = borders.found & ~walls & plan.rests_on(*TERRAIN).ravel()[borders.end]
    walls, slopes = roofs.tally(borders, walls), roofs.tally(borders, slopes)
    hillsides = roofs.pixels_of((slopes > walls) & (slopes >= 6))
    yield Correction(hillsides, ("building",), "ground", below=plan.lowest + plan.pixel_size)

    patches = Regions(plan, _widened(plan.holds("building"), 1))
    area, hidden = patches.count(plan.holds("building")), patches.count(plan.rests_on("building"))
    leafy = patches.count(plan.holds("building") & plan.holds("vegetation"))
    yield Correction(
        patches.pixels_of((area < 12) & (hidden < 2) & (leafy > 0.7 * area)), ("building",)
    )


def ground(plan: Plan) -> Iterator[Correction]:
    """The ground is one surface. None of it floats above the rest, or stands on walls all round."""
    rim = slide(np.maximum, np.where(np.isinf(plan.lowest), -plan.lowest, plan.lowest), 1)
    yield Correction(plan.terrain_top > rim + 1.5, TERRAIN, above=rim + 1.5)

    terrain = plan.rests_on(*TERRAIN)
    islands = Regions(plan, terrain, step=1.5)
    borders = islands.borders(terrain, LONGEST_LOOK)
    beside = islands.borders(plan.lowest < np.inf, look=1)
    on_roof = plan.rests_on("building").ravel()[beside.end] & (np.abs(beside.drop) < 1)
    in_roof = islands.tally(beside, on_roof) > 0.5 * islands.tally(beside, beside.found)
    found = islands.tally(borders, borders.found)
    lower = islands.tally(borders, borders.drop > 2)
    sheer = islands.tally(borders, borders.drop > 1.5 + 0.35 * borders.distance)
    yield Correction(islands.pixels_of(in_roof & (lower >= 0.7 * found)), TERRAIN, "building")
    yield Correction(islands.pixels_of((found >= 3) & (sheer >= 0.85 * found)), TERRAIN)


def wires(plan: Plan) -> Iterator[Correction]:
    """A wire is long, and a tower carries wires."""
    lines = Regions(plan, _widened(plan.holds("wire"), 2))
    is_short = (np.hypot(*(lines.spans.T - 4)) * plan.pixel_size < 12) | (
        lines.count(plan.holds("wire")) < 6
    )
    short = lines.pixels_of(is_short)
    yield Correction(short, ("wire",))

    towers = Regions(plan, _widened(plan.holds("tower"), 2))
    yield Correction(towers.pixels_of(towers.count(plan.holds("wire")) == 0), ("tower",))


def water(plan: Plan) -> Iterator[Correction]:
    """Water is more than a puddle, and does not stand above its shores."""
    pools = Regions(plan, _widened(plan.rests_on("water"), 1))
    small = pools.count(plan.rests_on("water")) * plan.pixel_size**2 < 100
    yield Correction(pools.pixels_of(small), ("water",), "ground")


def bridges(plan: Plan) -> Iterator[Correction]:
    """One can walk onto a deck, and there is a drop beside it."""
    decks = Regions(plan, plan.rests_on("bridge"), step=1.5)
    borders = decks.borders(plan.rests_on(*TERRAIN), LONGEST_LOOK)
    joins = decks.tally(
        borders, borders.found & (borders.distance < 5) & (np.abs(borders.drop) < 0.7)
    )
    small = decks.count(plan.rests_on("bridge")) * plan.pixel_size**2 < 20
    real = plan.rests_on("bridge") & ~decks.pixels_of(small | (joins == 0))
    yield Correction(~_widened(real, 2), ("bridge",))


def _is_wall(borders: Borders) -> np.ndarray:
    return borders.drop > 1 + borders.distance / 4


def _widened(mask: np.ndarray, pixels: int) -> np.ndarray:
    return slide(np.maximum, mask, pixels) > 0
