"""What water is like far from its banks."""

from collections.abc import Iterator

import numpy as np

from pcseg.model.roles import TERRAIN
from pcseg.prediction.checks.correction import Correction
from pcseg.prediction.checks.shores import flood, shores
from pcseg.prediction.checks.windows import count_within, widened
from pcseg.prediction.overview import Plan
from pcseg.scene.terrain import slide

_NEAR = 4  # pixels
_WINDOW = (2 * _NEAR + 1) ** 2
_NEXT_TO_NOTHING = 0.3  # of its pixels hold a point
_WAVES, _RIPPLE = 0.3, 0.04  # metres


def open_water(plan: Plan) -> Iterator[Correction]:
    """It returns next to nothing, except under the aircraft, where it glints as densely as land."""
    terrain, said = plan.holds(*TERRAIN) & plan.rests_on(*TERRAIN), plan.rests_on("water")
    filled = count_within(plan.roles > 0, _NEAR) / _WINDOW
    if not (said.any() or (terrain & (filled < _NEXT_TO_NOTHING)).any()):
        return
    top = slide(np.maximum, np.where(terrain, plan.lowest, -np.inf), _NEAR)
    level = terrain & (top < slide(np.minimum, plan.lowest, _NEAR) + 1.5 * _WAVES)
    crests = slide(np.maximum, np.where(said, plan.lowest, -np.inf), 2) + _RIPPLE

    edges = _edges_of_glints(plan, level & said, filled)
    lone = _lone_returns(plan, level & (filled < _NEXT_TO_NOTHING))
    springs = np.select(
        [_lakes(plan, level & said), lone], [crests, plan.lowest + _RIPPLE], -np.inf
    )
    # Each flood takes what is left of the checks' reach.
    levels = np.maximum(flood(plan, np.where(edges, crests, -np.inf), 40), flood(plan, springs, 16))
    wet = levels > -np.inf
    at_shore = widened(plan.rests_on(*TERRAIN) & ~wet, 1)
    yield Correction(wet, TERRAIN, "water", below=levels + np.where(at_shore, 0, _WAVES))


def _edges_of_glints(plan: Plan, said: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """They are ragged, unlike the scan's edge, and beside something dense, unlike a sparse scan."""
    outside = widened(~widened(np.pad(plan.roles > 0, 2), 2), 2)[2:-2, 2:-2]
    holes = (plan.roles == 0) & ~outside
    edges = said & (count_within(holes, _NEAR) > _WINDOW / 3) & widened(filled > 0.95, 3 * _NEAR)
    return edges & (count_within(edges, _NEAR) >= 12)


def _lone_returns(plan: Plan, asked: np.ndarray) -> np.ndarray:
    seen, found = shores(plan, asked), np.zeros_like(asked)
    is_level = (seen.falls == 0) & (seen.slopes == 0) & (seen.crossed >= 60)
    at_sea = (seen.crossed >= 200) & (seen.echoes < 0.1 * seen.crossed)
    at_sea &= seen.votes > 0.3 * seen.level_pixels
    found[asked] = is_level & (at_sea | (seen.banks >= 2) & seen.mirrors(0.15))
    return found


def _lakes(plan: Plan, said: np.ndarray) -> np.ndarray:
    """The network takes much of it for water between banks, or nearly all of it far and wide."""
    asked = np.zeros_like(said)
    asked[::2, ::2] = said[::2, ::2]
    seen, found = shores(plan, asked), np.zeros_like(said)
    is_enclosed = (seen.banks >= 5) & (seen.crossed >= 100) & (seen.votes > 0.5 * seen.crossed)
    is_wide = (seen.votes >= 80) & (seen.votes > 0.85 * seen.level_pixels)
    is_wide &= seen.is_patchy(0.05)  # or it may be a salt flat
    found[asked] = (seen.falls == 0) & (is_enclosed | is_wide)
    return found
