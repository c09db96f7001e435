"""What real objects are like. Each rule names the pixels where the network's answer is not."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pcseg.model.roles import TERRAIN, Role
from pcseg.prediction.checks.lines import on_a_line
from pcseg.prediction.checks.regions import LONGEST_LOOK, Borders, Regions, ways_off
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

    claimed = Regions(plan, built, step=2.5)
    borders = claimed.borders(solid, look=3)
    gentle = borders.found & (borders.drop < 0.3 + 0.35 * borders.distance)
    slopes = claimed.tally(borders, gentle & plan.rests_on(*TERRAIN).ravel()[borders.end])
    hillsides = claimed.pixels_of(
        (slopes > claimed.tally(borders, _is_wall(borders))) & (slopes >= 6)
    )
    hillsides |= _wide_hillsides(plan, built & (claimed.labels == 0))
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
    """A wire is long and straight, and a tower among leaves carries wires."""
    lines = on_a_line(plan)
    yield Correction(~lines, ("wire",))

    towers = Regions(plan, _widened(plan.holds("tower"), 2))
    area, leafy = (towers.count(plan.holds("tower") & m) for m in (True, plan.holds("vegetation")))
    trees = (towers.count(lines) == 0) & (leafy > 0.5 * area)
    yield Correction(towers.pixels_of(trees), ("tower",))


def water(plan: Plan) -> Iterator[Correction]:
    """Water lies level between its banks, where it mirrors most pulses away."""
    terrain, asked = plan.rests_on(*TERRAIN), np.zeros(plan.lowest.shape, np.bool_)
    asked[::2, ::2] = True  # the flood fills the rest
    is_low = plan.lowest < slide(np.minimum, plan.lowest, 2) + 0.3
    asked &= (terrain & is_low) | plan.rests_on("water")
    seen = shores(plan, asked)
    enclosed = (
        (seen.banks >= 3) & (seen.slopes < seen.banks) & (seen.falls == 0) & (seen.crossed >= 30)
    )
    # Between banks on all sides, and dead level, slighter signs will do.
    basin = (seen.banks >= 5) & (seen.ripple < 0.05)
    believed = (seen.votes > 0.3 * seen.crossed) & (seen.glitters | basin & (seen.ripple < 0.03))
    mirrors = seen.mirrors(0.5) | basin & seen.mirrors(0.85)
    springs, dry, levels = np.zeros_like(asked), np.zeros_like(asked), plan.lowest.copy()
    springs[asked] = is_low[asked] & enclosed & (mirrors | believed)
    dry[asked] = (seen.falls > 2) | ~(mirrors | seen.glitters)
    levels[asked] += np.clip(50 * seen.ripple**2, 0.02, 0.2)  # up to the crests of its waves
    springs &= plan.lowest < slide(np.minimum, np.where(springs, levels, np.inf), 4)
    springs &= _within(springs, 4) >= 5  # one alone may be chance
    levels = flood(plan, np.where(springs, levels, -np.inf))
    wet, dry = levels > -np.inf, _widened(dry, 2)
    at_shore = _widened(terrain & ~wet, 1)
    yield Correction(wet, ("ground",), "water", below=levels + np.where(at_shore, 0, 0.3))

    pools = Regions(plan, _widened(plan.holds("water"), 1))
    puddles = pools.pixels_of(pools.count(plan.rests_on("water")) * plan.pixel_size**2 < 100)
    yield Correction(~wet & (dry | puddles), ("water",), "ground")


def bridges(plan: Plan) -> Iterator[Correction]:
    """One can walk onto a deck, and it is all of one kind."""
    borders = Regions(plan, plan.rests_on("bridge")).borders(plan.rests_on(*TERRAIN), look=3)
    decks = Regions(plan, plan.holds("bridge"))
    borders = borders._replace(region=decks.labels.ravel()[borders.start])
    found, sides = (decks.tally(borders, n) for n in (borders.found, np.abs(borders.drop) > 0.7))
    area, solid = decks.count(plan.holds("bridge")), decks.count(plan.rests_on("bridge"))
    stranded = (found > 0) & (sides == found) & (solid > area / 2)
    real = plan.holds("bridge") & ~decks.pixels_of(stranded | (area * plan.pixel_size**2 < 25))
    yield Correction(~_widened(real, 2), ("bridge",))

    spans = Regions(plan, plan.holds("bridge", "building"))
    share = spans.count(real) / np.maximum(spans.count(spans.labels > 0), 1)
    borders = spans.borders(plan.rests_on(*TERRAIN), look=3)
    beside_water = spans.tally(borders, plan.rests_on("water").ravel()[borders.end]) > 3
    is_bridge = (share > 0.3) | ((share > 0.03) & beside_water)
    yield Correction(spans.pixels_of(is_bridge), ("building",), "bridge")


def _wide_hillsides(plan: Plan, wide: np.ndarray) -> np.ndarray:
    """A region too wide to be seen whole is judged from each place, by the ways off it."""
    asked = np.zeros_like(wide)
    asked[::2, ::2] = wide[::2, ::2]
    slopes, walls = ways_off(plan, asked).T
    hillsides = np.zeros_like(wide)
    hillsides[asked] = (slopes >= 2) & (slopes > walls)
    return wide & _widened(hillsides, 2)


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
