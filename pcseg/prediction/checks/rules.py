"""What real objects are like. Each rule names the pixels where the network's answer is not."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pcseg.model.roles import TERRAIN, Role
from pcseg.prediction.checks.regions import LONGEST_LOOK, Borders, Regions
from pcseg.prediction.checks.shores import flood, shores
from pcseg.prediction.overview import Plan
from pcseg.scene.terrain import slide


class Correction(NamedTuple):
    pixels: np.ndarray
    wrong: tuple[Role, ...]
    right: Role | None = None  # or else each point's runner-up
    above: np.ndarray | None = None  # only points above these heights
    below: np.ndarray | None = None


def buildings(plan: Plan) -> Iterator[Correction]:
    """A building has walls, and a roof that is all of one kind and hides the ground."""
    solid, built = plan.rests_on("building", *TERRAIN), plan.rests_on("building")
    surfaces = Regions(plan, solid, step=1)
    borders = surfaces.borders(solid, look=4)
    walls = surfaces.tally(borders, _is_wall(borders))
    is_walled = walls > 0.7 * surfaces.tally(borders, borders.found)
    roofs = surfaces.pixels_of(is_walled & (surfaces.count(built) > 0.15 * surfaces.count(solid)))
    eaves = slide(np.minimum, np.where(roofs, plan.lowest, np.inf), 1)
    yield Correction(eaves < np.inf, TERRAIN, "building", above=eaves - 0.5)

    claimed = Regions(plan, built, step=2)
    borders = claimed.borders(solid, look=3)
    gentle = borders.found & (borders.drop < 0.3 + 0.3 * borders.distance)
    slopes = claimed.tally(borders, gentle & plan.rests_on(*TERRAIN).ravel()[borders.end])
    hillsides = claimed.pixels_of(
        (slopes > claimed.tally(borders, _is_wall(borders))) & (slopes >= 6)
    )
    yield Correction(
        hillsides & ~roofs, ("building",), "ground", below=plan.lowest + plan.pixel_size
    )

    patches = Regions(plan, _widened(plan.holds("building"), 1))
    area, leafy = (
        patches.count(plan.holds("building") & m) for m in (True, plan.holds("vegetation"))
    )
    crowns = (leafy > 0.8 * area) & (patches.count(built) < 1.5 + 0.15 * area)
    yield Correction(patches.pixels_of(crowns), ("building",))


def ground(plan: Plan) -> Iterator[Correction]:
    """The ground is one surface. None of it floats above the rest, or stands sheer all round."""
    terrain = plan.rests_on(*TERRAIN)
    islands = Regions(plan, terrain, step=1.5)
    specks = islands.pixels_of(islands.spans.max(axis=1) < 8)
    borders = islands.borders(terrain & ~specks, look=LONGEST_LOOK)
    found = islands.tally(borders, borders.found)
    sheer = islands.tally(borders, borders.drop > 2 + 0.5 * borders.distance)
    floating = islands.pixels_of((found > 0) & (sheer >= 0.85 * found))
    yield Correction(floating, TERRAIN)

    around = slide(np.maximum, np.where(terrain & ~floating, plan.lowest, -np.inf), 1)
    limit = np.maximum(around, plan.lowest) + 1.5
    yield Correction(plan.terrain_top > limit, TERRAIN, above=limit)


def wires(plan: Plan) -> Iterator[Correction]:
    """A wire is long, and a tower among leaves carries wires."""
    lines = Regions(plan, _widened(plan.holds("wire"), 2))
    is_short = (np.hypot(*(lines.spans.T - 4)) * plan.pixel_size < 12) | (
        lines.count(plan.holds("wire")) < 6
    )
    short = lines.pixels_of(is_short)
    yield Correction(short, ("wire",))

    towers = Regions(plan, _widened(plan.holds("tower"), 2))
    area, leafy = (towers.count(plan.holds("tower") & m) for m in (True, plan.holds("vegetation")))
    trees = (towers.count(plan.holds("wire") & ~short) == 0) & (leafy > 0.5 * area)
    yield Correction(towers.pixels_of(trees), ("tower",))


def water(plan: Plan) -> Iterator[Correction]:
    """Water lies level between its banks, where it mirrors most pulses away."""
    terrain, asked = plan.rests_on(*TERRAIN), np.zeros(plan.lowest.shape, np.bool_)
    asked[::2, ::2] = True  # the flood fills the rest
    is_low = plan.lowest < slide(np.minimum, plan.lowest, 2) + 0.3
    asked &= (terrain & is_low) | plan.rests_on("water")
    seen = shores(plan, asked)
    mirrors = seen.echoes < 0.45 * seen.land_echoes * seen.crossed
    enclosed = (seen.banks >= 3) & (seen.slopes <= 2) & (seen.falls == 0) & (seen.crossed >= 30)
    springs, dry = np.zeros_like(asked), np.zeros_like(asked)
    springs[asked] = is_low[asked] & enclosed & (mirrors | (seen.votes > 0.3 * seen.crossed))
    dry[asked] = seen.falls > 2
    springs &= _within(springs, 4) >= 6  # one alone may be chance
    levels = flood(plan, springs)
    wet, dry = levels < np.inf, _widened(dry, 2)
    yield Correction(wet, ("ground",), "water", below=levels + 0.15)

    pools = Regions(plan, _widened(plan.holds("water"), 1))
    puddles = pools.pixels_of(pools.count(plan.rests_on("water")) * plan.pixel_size**2 < 100)
    yield Correction(~wet & (dry | puddles), ("water",), "ground")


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


def _within(mask: np.ndarray, pixels: int) -> np.ndarray:
    """How many of the mask's pixels are this near to each."""
    side = 2 * pixels + 1
    sums = (
        np.pad(mask, (pixels + 1, pixels))
        .cumsum(axis=0, dtype=np.int32)
        .cumsum(axis=1, dtype=np.int32)
    )
    return sums[side:, side:] - sums[:-side, side:] - sums[side:, :-side] + sums[:-side, :-side]
