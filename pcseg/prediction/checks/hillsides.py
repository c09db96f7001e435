"""What the network takes for a building, though one can walk onto it."""

import numpy as np

from pcseg.model.roles import TERRAIN
from pcseg.prediction.checks.regions import Regions, ways_off, widened
from pcseg.prediction.overview import Plan
from pcseg.scene.terrain import slide

_HIGHEST_MOUND = 4.5  # metres


def hillsides_and_mounds(plan: Plan, land: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """More ways lead gently onto both than end at a wall. A mound stands free, as silage does."""
    built = plan.rests_on("building")
    claimed = Regions(plan, built, step=2.5)
    borders = claimed.borders(plan.rests_on("building", *TERRAIN), look=3)
    gentle = borders.found & (borders.drop < 0.3 + 0.35 * borders.distance)
    slopes = claimed.tally(borders, gentle & land.ravel()[borders.end])
    is_gentle = (slopes > claimed.tally(borders, borders.is_wall)) & (slopes >= 6)
    is_mound = is_gentle & _stand_free(plan, claimed, land) if is_gentle.any() else is_gentle
    wide = _wide_hillsides(plan, built & (claimed.labels == 0), land)
    return claimed.pixels_of(is_gentle & ~is_mound) | wide, claimed.pixels_of(is_mound)


def _stand_free(plan: Plan, claimed: Regions, land: np.ndarray) -> np.ndarray:
    foot = slide(np.minimum, np.where(land, plan.lowest, np.inf), 10)
    top = slide(np.maximum, np.where(land, plan.lowest, -np.inf), 10)
    is_low = claimed.count(plan.lowest > foot + _HIGHEST_MOUND) == 0
    return is_low & (claimed.count(plan.lowest > top + 0.7) > 0)


def _wide_hillsides(plan: Plan, wide: np.ndarray, land: np.ndarray) -> np.ndarray:
    """A region too wide to be seen whole is judged from each place, by the ways off it."""
    asked = np.zeros_like(wide)
    asked[::2, ::2] = wide[::2, ::2]
    slopes, walls = ways_off(plan, asked, land).T
    hillsides = np.zeros_like(wide)
    hillsides[asked] = (slopes >= 2) & (slopes > walls)
    return wide & widened(hillsides, 2)
