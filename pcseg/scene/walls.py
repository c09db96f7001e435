"""How high one has climbed by walls on arriving at each pixel, from each of eight directions.

A roof is reached by a wall from every side. A terrace, a ridge or an embankment is as high above
its surroundings, but from some side one can walk onto it.
"""

import numpy as np

from pcseg.scene.terrain import pooled, without_pits
from pcseg_plugins.cpu.jit import exact_kernel

POOLING = 2
SUMMARIES = 3

_DIRECTIONS = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]
# In pooled pixels.
_WALK = 84
_SHORTEST_WALK = 20  # a shorter one, from the survey's edge, may have begun on a roof
_WIDEST_GAP = 8
_UNIT = 1 / 64  # of a pixel; whole numbers add up the same wherever the raster starts


def climbs(floor: np.ndarray, pixel_size: float, near: tuple[slice, slice]) -> np.ndarray:
    """Over `floor[near]`, pooled, in pixels: the least climb, then the least and the median of
    those that tell. Near the survey's edge some do not, and count as 0 in the first."""
    floor = without_pits(pooled(floor, POOLING), np.float32(pixel_size), 3) / np.float32(pixel_size)
    each = np.full((len(_DIRECTIONS), *floor.shape), np.inf, np.float32)
    for direction, climbed in zip(_DIRECTIONS, each, strict=True):
        _walk(floor, *direction, climbed)
    rows, columns = (slice(part.start // POOLING, part.stop // POOLING) for part in near)
    each = np.sort(np.moveaxis(each[:, rows, columns], 0, -1))
    telling = np.isfinite(each).sum(axis=-1, keepdims=True)
    least = np.where(telling == len(_DIRECTIONS), 0, -1)
    chosen = np.take_along_axis(each, np.dstack([least, 0 * least, (telling - 1) // 2]), axis=-1)
    return np.where(np.isfinite(chosen), chosen, 0)


@exact_kernel
def _walk(floor: np.ndarray, dx: int, dy: int, climbed: np.ndarray) -> None:
    """Add up the sudden steps along each line, less the lowest sum within the last `_WALK`."""
    rows, columns = floor.shape
    stride = POOLING * np.hypot(dx, dy)
    visits = np.empty(max(rows, columns), np.int64)
    lows = np.empty((max(rows, columns), 2), np.int64)  # a queue of rising sums, and their steps
    for start in range(rows + columns):
        if start < rows:
            x, y = start, 0 if dy > 0 else columns - 1
        else:
            x, y = 0 if dx > 0 else rows - 1, start - rows
        if (dy if start < rows else dx) == 0:
            continue
        step = total = oldest = count = head = tail = 0
        last = np.float32(0)
        while 0 <= x < rows and 0 <= y < columns:
            if floor[x, y] < np.inf:
                gap = step - visits[count - 1] if count else _WIDEST_GAP + 1
                if gap <= _WIDEST_GAP and abs(floor[x, y] - last) > 0.7 + 0.6 * stride * gap**0.5:
                    total += int((floor[x, y] - last) / _UNIT)
                while tail > head and lows[tail - 1, 0] >= total:
                    tail -= 1
                lows[tail, 0], lows[tail, 1], visits[count] = total, step, step
                tail, count, last = tail + 1, count + 1, floor[x, y]
                while lows[head, 1] < step - _WALK:
                    head += 1
                while visits[oldest] < step - _WALK:
                    oldest += 1
                if total > lows[head, 0] or step - visits[oldest] >= _SHORTEST_WALK:
                    climbed[x, y] = (total - lows[head, 0]) * _UNIT
            x, y, step = x + dx, y + dy, step + 1
