"""Where one can walk, from pixel to pixel."""

import numpy as np

from pcseg.prediction.checks.regions import LONGEST_LOOK, WIDEST
from pcseg.prediction.overview import Plan
from pcseg_plugins.cpu.jit import exact_kernel

DIRECTIONS = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y])

_LOWEST_WALL = 2.5  # metres, of a wide building


def walked_to(
    plan: Plan, asked: np.ndarray, start: np.ndarray, *, up: float, down: float, steps: int
) -> np.ndarray:
    """The asked pixels that one reaches from the start over others of them, by such steps."""
    return _walk_on(np.argwhere(asked), start.copy(), plan.lowest, up, down, steps) & asked


def ways_off(plan: Plan, asked: np.ndarray, land: np.ndarray) -> np.ndarray:
    """For each roof pixel, how many of eight directions lead onto the ground, and how many do not.

    Those that leave the scan, or meet something higher, say nothing.
    """
    return _walk_off(np.argwhere(asked), land, plan.lowest)


@exact_kernel
def _walk_on(
    places: np.ndarray, reached: np.ndarray, lowest: np.ndarray, up: float, down: float, steps: int
) -> np.ndarray:
    joins, (rows, columns) = np.zeros(len(places), np.bool_), reached.shape
    for _ in range(steps):
        for n in range(len(places)):
            x, y = places[n, 0], places[n, 1]
            for i, j in (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1):
                if 0 <= i < rows and 0 <= j < columns and reached[i, j]:
                    joins[n] |= -down < lowest[x, y] - lowest[i, j] < up
        for n in range(len(places)):
            reached[places[n, 0], places[n, 1]] |= joins[n]
    return reached


@exact_kernel
def _walk_off(places: np.ndarray, terrain: np.ndarray, lowest: np.ndarray) -> np.ndarray:
    ways, (rows, columns) = np.zeros((len(places), 2), np.int64), terrain.shape
    for n in range(len(places)):
        for direction in range(len(DIRECTIONS)):
            dx, dy = DIRECTIONS[direction, 0], DIRECTIONS[direction, 1]
            x, y, on_ground = places[n, 0], places[n, 1], 0
            for step in range(WIDEST):
                i, j = x + dx, y + dy
                if not (0 <= i < rows and 0 <= j < columns and lowest[i, j] < np.inf):
                    ways[n, 0] += on_ground > 1
                    break
                on_ground += terrain[i, j]
                if abs(lowest[x, y] - lowest[i, j]) > _LOWEST_WALL or step == WIDEST - 1:
                    ways[n, 1] += lowest[x, y] > lowest[i, j] or step == WIDEST - 1
                    break
                if on_ground == LONGEST_LOOK // 2:
                    ways[n, 0] += 1
                    break
                x, y = i, j
    return ways
