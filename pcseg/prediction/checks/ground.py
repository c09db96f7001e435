"""What the ground is like."""

from collections.abc import Iterator

import numpy as np

from pcseg.model.roles import TERRAIN
from pcseg.prediction.checks.correction import Correction
from pcseg.prediction.checks.regions import LONGEST_LOOK, Regions, widened
from pcseg.prediction.overview import Plan
from pcseg.scene.terrain import slide


def ground(plan: Plan) -> Iterator[Correction]:
    """The ground is one surface. None of it floats above the rest, or stands sheer all round."""
    # A lone point in a crown that hangs over water need not be the lowest of its pixel.
    terrain = plan.rests_on(*TERRAIN) | plan.holds(*TERRAIN)
    islands = Regions(plan, terrain, step=1.5)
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
    floating = islands.pixels_of(is_sheer | is_bough)
    yield Correction(floating, TERRAIN)

    around = slide(np.maximum, np.where(terrain & ~floating, plan.lowest, -np.inf), 1)
    limit = np.maximum(around, plan.lowest) + 1.5
    yield Correction(plan.terrain_top > limit, TERRAIN, above=limit)
