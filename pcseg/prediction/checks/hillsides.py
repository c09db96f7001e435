"""What the network takes for a building, though one can walk onto it."""

from typing import NamedTuple

import numpy as np

from pcseg.model.roles import TERRAIN
from pcseg.prediction.checks.regions import Regions
from pcseg.prediction.checks.walks import walked_to, ways_off
from pcseg.prediction.checks.windows import count_within, mean_within, widened
from pcseg.prediction.overview import Plan
from pcseg.scene.terrain import slide

_DOUBT = 0.05  # the chance of ground; on a real roof the network gives it far less
_HIGHEST_MOUND = 4.5  # metres
_NEAR = 12  # pixels
_SHORTEST_BANK = _LONGEST_MOUND = 36


class NoBuildings(NamedTuple):
    hillsides: np.ndarray  # more ways lead gently onto them than end at a wall
    mounds: np.ndarray  # the same, but low and standing free, as silage does
    banks: np.ndarray  # as steep as a row of houses, but ragged on top


def no_buildings(plan: Plan, land: np.ndarray) -> NoBuildings:
    built = plan.rests_on("building")
    claimed = Regions(plan, built, step=2.5)
    borders = claimed.borders(plan.rests_on("building", *TERRAIN), look=3)
    gentle = borders.found & (borders.drop < 0.3 + 0.35 * borders.distance)
    slopes = claimed.tally(borders, gentle & land.ravel()[borders.end])
    is_gentle = (slopes > claimed.tally(borders, borders.is_wall)) & (slopes >= 6)
    doubt = claimed.mean(plan.ground_chance)
    is_mound = is_gentle & (doubt > _DOUBT / 5) & (claimed.spans.max(axis=1) < _LONGEST_MOUND)
    if is_mound.any():
        is_mound &= _stand_free(plan, claimed, land)
    is_hillside = is_gentle & ~is_mound & (doubt > _DOUBT)

    wide = built & (claimed.labels == 0)
    hillsides, banks = claimed.pixels_of(is_hillside), np.zeros_like(built)
    if (long := wide | claimed.pixels_of(claimed.spans.max(axis=1) >= _SHORTEST_BANK)).any():
        doubted = mean_within(plan.ground_chance, built, _NEAR) > _DOUBT
        hillsides |= _wide_hillsides(plan, wide, doubted, land)
        banks = long & _banks(plan, doubted, land) if (long & doubted).any() else banks
    return NoBuildings(hillsides, claimed.pixels_of(is_mound), banks)


def _wide_hillsides(
    plan: Plan, wide: np.ndarray, doubted: np.ndarray, land: np.ndarray
) -> np.ndarray:
    """A region too wide to be seen whole is judged from each place, by the ways off it."""
    asked, hillsides = np.zeros_like(wide), np.zeros_like(wide)
    asked[::2, ::2] = (wide & doubted)[::2, ::2]
    slopes, walls = ways_off(plan, asked, land).T
    hillsides[asked] = (slopes >= 2) & (slopes > walls)
    return wide & widened(hillsides, 2)


def _banks(plan: Plan, doubted: np.ndarray, land: np.ndarray) -> np.ndarray:
    """Narrow ragged crests, from where the network is in doubt and the land leads onto them."""
    built = plan.rests_on("building")
    crests = built & (count_within(built, _NEAR) < 0.5 * (2 * _NEAR + 1) ** 2)
    crests &= mean_within(ragged(plan, built), built, _NEAR) > 0.45
    entries = walked_to(plan, crests & doubted, land, up=1, down=1, steps=1)
    entries &= count_within(entries, 4) >= 5
    crests &= plan.ground_chance > _DOUBT / 8  # a row of houses is ragged too
    return walked_to(plan, crests, entries, up=2.5, down=2.5, steps=40)


def _stand_free(plan: Plan, claimed: Regions, land: np.ndarray) -> np.ndarray:
    foot = slide(np.minimum, np.where(land, plan.lowest, np.inf), 10)
    top = slide(np.maximum, np.where(land, plan.lowest, -np.inf), 10)
    is_low = claimed.count(plan.lowest > foot + _HIGHEST_MOUND) == 0
    return is_low & (claimed.count(plan.lowest > top + 0.7) > 0)


def ragged(plan: Plan, built: np.ndarray) -> np.ndarray:
    """Through any place on a roof runs a straight line, in one direction at least."""
    padded = np.pad(np.where(built, plan.lowest, np.nan), 2, constant_values=np.nan)
    x, y = np.add(np.nonzero(built), 2)
    bends = [
        padded[x + dx, y + dy] + padded[x - dx, y - dy] - 2 * padded[x, y]
        for dx, dy in ((2, 0), (0, 2), (2, 2), (2, -2))
    ]
    is_bent = np.zeros_like(built)
    is_bent[built] = np.fmin.reduce(np.abs(bends)) > 0.3
    return is_bent
