"""What the ground is like."""

from collections.abc import Iterator

import numpy as np

from pcseg.model.roles import TERRAIN, Role
from pcseg.prediction.checks.correction import Correction
from pcseg.prediction.checks.regions import LONGEST_LOOK, Regions
from pcseg.prediction.checks.walks import walked_to
from pcseg.prediction.checks.windows import widened
from pcseg.prediction.overview import Plan
from pcseg.scene.terrain import slide

_DOUBTED: tuple[Role, ...] = "vegetation", "other", "building", "bridge"


def ground(plan: Plan) -> Iterator[Correction]:
    """The ground is one surface. None of it floats above the rest, or stands sheer all round."""
    # A lone point in a crown that hangs over water need not be the lowest of its pixel.
    terrain = plan.rests_on(*TERRAIN) | plan.holds(*TERRAIN)
    islands = Regions(plan, terrain, step=1.5)
    floating = _floating(plan, terrain, islands) | _ledges(plan)
    yield Correction(floating, TERRAIN)

    around = slide(np.maximum, np.where(terrain & ~floating, plan.lowest, -np.inf), 1)
    limit = np.maximum(around, plan.lowest) + 1.5
    yield Correction(plan.terrain_top > limit, TERRAIN, above=limit)

    # It also goes on into what the network doubts, as long as that takes no step up.
    land = plan.rests_on(*TERRAIN) & ~islands.pixels_of(islands.spans.max(axis=1) < LONGEST_LOOK)
    doubted = plan.rests_on(*_DOUBTED) & (plan.ground_chance > 0.25)
    reached = walked_to(plan, doubted, land, up=0.12, down=1.5, steps=32)
    yield Correction(reached, _DOUBTED, "ground", below=plan.lowest + 0.3)


def _floating(plan: Plan, terrain: np.ndarray, islands: Regions) -> np.ndarray:
    is_speck = islands.spans.max(axis=1) < 8
    borders = islands.borders(terrain & ~islands.pixels_of(is_speck), look=LONGEST_LOOK)
    found = islands.tally(borders, borders.found)
    # A real knoll with a single ground point is rarer than a false one.
    steepest = np.where(islands.count(plan.holds(*TERRAIN)) > 2, 0.5, 0.25)[borders.region]
    sheer = islands.tally(borders, borders.drop > 2 + steepest * borders.distance)
    is_sheer = (sheer > 0.85 * found) & (is_speck | islands.is_seen_around(borders))
    # Where nothing came back from the water beneath, the lowest bough passes for ground.
    is_bough = (
        is_speck
        & (islands.count(widened(plan.lowest == np.inf, 4) & plan.holds("vegetation")) > 0)
        & (islands.tally(borders, borders.drop > 3 + borders.distance / 5) > 0.7 * found)
    )
    return islands.pixels_of(is_sheer | is_bough)


def _ledges(plan: Plan) -> np.ndarray:
    """Patches that the network doubts, above all the land around: lean-tos, porches, lorries."""
    terrain = plan.rests_on(*TERRAIN)
    patches = Regions(plan, terrain, step=1)
    is_small = patches.spans.max(axis=1) < LONGEST_LOOK
    borders = patches.borders(terrain & ~patches.pixels_of(is_small), look=8)
    found, sheer, level = (
        patches.tally(borders, borders.found & which)
        for which in (True, borders.drop > 1.2 + borders.distance / 20, borders.drop < 0.5)
    )
    leans = patches.mean(widened(plan.rests_on("building"), 1)) > 0.4
    is_doubted = patches.mean(plan.ground_chance) < np.where(leans, 0.85, 0.7)
    ledges = patches.pixels_of(is_small & is_doubted & (sheer > 0.45 * found) & (level == 0))
    return ledges | widened(ledges, 2) & plan.rests_on("building")  # the rest of that roof
