"""What water is like."""

from collections.abc import Iterator

import numpy as np

from pcseg.model.roles import TERRAIN
from pcseg.prediction.checks.correction import Correction
from pcseg.prediction.checks.regions import Regions
from pcseg.prediction.checks.shores import flood, shores
from pcseg.prediction.checks.windows import count_within, widened
from pcseg.prediction.overview import Plan
from pcseg.scene.terrain import slide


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
    springs &= count_within(springs, 4) >= 5  # one alone may be chance
    levels = flood(plan, np.where(springs, levels, -np.inf), 10)
    wet, dry = levels > -np.inf, widened(dry, 2)
    at_shore = widened(terrain & ~wet, 1)
    yield Correction(wet, ("ground",), "water", below=levels + np.where(at_shore, 0, 0.3))

    pools = Regions(plan, widened(plan.holds("water"), 1))
    puddles = pools.pixels_of(pools.count(plan.rests_on("water")) * plan.pixel_size**2 < 100)
    yield Correction(~wet & (dry | puddles), ("water",), "ground")
