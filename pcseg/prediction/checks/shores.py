"""What one meets on going out, in eight directions, over a surface that may be water."""

from typing import NamedTuple

import numpy as np

from pcseg.model.roles import TERRAIN
from pcseg.prediction.checks.walks import DIRECTIONS
from pcseg.prediction.overview import Plan
from pcseg_plugins.cpu.jit import exact_kernel

_FARTHEST = 44  # pixels
_RIPPLE = 0.2  # metres from the level
_BANK = 0.6  # metres above it
_WIDEST_BANK = 5  # pixels between the two
_VOID, _GROUND, _WATER, _BUILDING, _COVER = range(5)


class Shores(NamedTuple):
    """One value for each pixel that was asked about. The first three count directions."""

    banks: np.ndarray
    slopes: np.ndarray  # that rise too gently for a bank
    falls: np.ndarray  # where water would run off
    crossed: np.ndarray  # level or empty pixels
    echoes: np.ndarray  # their points
    squares: np.ndarray  # the sum of the squares of each one's points
    level_pixels: np.ndarray  # those of them that hold any
    votes: np.ndarray  # those that the network takes for water
    ripple: np.ndarray  # metres by which they miss the level, on average
    land_echoes: np.ndarray  # points in a pixel of the banks

    def mirrors(self, share: float) -> np.ndarray:
        """Under this share of the pulses came back that the banks return, and not by chance."""
        expected = self.land_echoes * self.crossed
        return self.echoes < share * expected - 2.5 * np.sqrt(expected)

    def is_patchy(self, spread: float) -> np.ndarray:
        """The points in a pixel vary by more than chance, and this share of their mean squared."""
        mean = self.echoes / np.maximum(self.crossed, 1)
        return self.squares / np.maximum(self.crossed, 1) - mean**2 > 1.5 * mean + spread * mean**2

    @property
    def glitters(self) -> np.ndarray:
        """The pulses came back hardly at all, or more patchily than flight lines explain."""
        return self.is_patchy(0.5) | (self.echoes < 0.25 * np.maximum(self.crossed, 1))


def shores(plan: Plan, asked: np.ndarray) -> Shores:
    kinds = np.select(
        [
            plan.lowest == np.inf,
            plan.rests_on("water"),
            plan.rests_on(*TERRAIN),
            plan.rests_on("building"),
        ],
        [np.uint8(kind) for kind in (_VOID, _WATER, _GROUND, _BUILDING)],
        np.uint8(_COVER),
    )
    return Shores(*_walk(np.argwhere(asked), kinds, plan.lowest, plan.terrain_points).T)


def flood(plan: Plan, levels: np.ndarray, pixels: int) -> np.ndarray:
    """Spread the levels of some springs over what lies just under them. Dry pixels have -inf."""
    if not len(springs := np.argwhere(np.isfinite(levels))):
        return levels
    bed = np.where(
        plan.rests_on(*TERRAIN), plan.lowest, np.float32(np.inf)
    )  # a gap may hide a dike
    return _spread(springs, levels.astype(np.float32), bed, pixels)


@exact_kernel
def _spread(front: np.ndarray, levels: np.ndarray, bed: np.ndarray, steps: int) -> np.ndarray:
    """At each step, a dry pixel is offered the highest level beside it."""
    rows, columns = levels.shape
    offers, offered = np.full_like(levels, -np.inf), np.empty((levels.size, 2), np.int64)
    offered_at = np.full(levels.shape, -1, np.int32)
    for step in range(steps):
        count = 0
        for n in range(len(front)):
            x, y = front[n, 0], front[n, 1]
            for i in range(max(x - 1, 0), min(x + 2, rows)):
                for j in range(max(y - 1, 0), min(y + 2, columns)):
                    if levels[i, j] == -np.inf:
                        offers[i, j] = max(offers[i, j], levels[x, y])
                        if offered_at[i, j] < step:
                            offered[count, 0], offered[count, 1], offered_at[i, j] = i, j, step
                            count += 1
        front, wet = np.empty((count, 2), np.int64), 0
        for n in range(count):
            i, j = offered[n, 0], offered[n, 1]
            if offers[i, j] - _BANK <= bed[i, j] <= offers[i, j]:
                levels[i, j], front[wet, 0], front[wet, 1], wet = offers[i, j], i, j, wet + 1
        front = front[:wet]
    return levels


@exact_kernel
def _walk(
    places: np.ndarray, kinds: np.ndarray, lowest: np.ndarray, points: np.ndarray
) -> np.ndarray:
    found, (rows, columns) = np.zeros((len(places), 10)), kinds.shape
    for n in range(len(places)):
        x, y = places[n, 0], places[n, 1]
        banks = slopes = falls = crossed = echoes = squares = votes = land = land_pixels = (
            level_pixels
        ) = 0
        ripples = 0.0
        for direction in range(len(DIRECTIONS)):
            dx, dy = DIRECTIONS[direction, 0], DIRECTIONS[direction, 1]
            empty = rising = lower = on_bank = bank_echoes = 0
            for step in range(1, _FARTHEST):
                i, j = x + step * dx, y + step * dy
                if not (0 <= i < rows and 0 <= j < columns) or kinds[i, j] == _BUILDING:
                    break
                rise = lowest[i, j] - lowest[x, y]
                if on_bank or (kinds[i, j] in (_GROUND, _WATER) and rise > _BANK):
                    on_bank, bank_echoes = on_bank + 1, bank_echoes + points[i, j]
                elif kinds[i, j] != _COVER and not points[i, j]:
                    empty += 1  # it counts only if something follows, or it is the scan's edge
                elif kinds[i, j] != _COVER and not -_BANK / 2 < rise < _RIPPLE:
                    rising, lower = rising + (rise > 0), lower + (rise < 0)
                elif kinds[i, j] != _COVER:
                    crossed, echoes, empty = crossed + empty + 1, echoes + points[i, j], 0
                    ripples, level_pixels = ripples + abs(rise), level_pixels + 1
                    squares += int(points[i, j]) * int(points[i, j])
                    votes, rising, lower = votes + (kinds[i, j] == _WATER), 0, 0
                if on_bank == 8 or rising > _WIDEST_BANK or lower == 6:
                    break
            banks, crossed = banks + (on_bank > 0), crossed + empty * (on_bank > 0)
            slopes, falls = slopes + (rising > _WIDEST_BANK), falls + (lower == 6)
            land, land_pixels = land + bank_echoes, land_pixels + on_bank
            if falls > 2:
                break
        found[n, 0], found[n, 1], found[n, 2], found[n, 3] = banks, slopes, falls, crossed
        found[n, 4], found[n, 5], found[n, 6], found[n, 7] = echoes, squares, level_pixels, votes
        found[n, 8], found[n, 9] = ripples / max(level_pixels, 1), land / max(land_pixels, 1)
    return found
