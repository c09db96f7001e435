"""Connected pixels, and what lies beyond their borders."""

from typing import NamedTuple

import numpy as np

from pcseg.prediction.overview import Plan
from pcseg_plugins.cpu.jit import exact_kernel, index

# Pixels. With the longest look beyond a border they stay within the checks' reach, so every tile
# that holds part of a region judges all of it, and alike.
WIDEST = 48
LONGEST_LOOK = 13


class Borders(NamedTuple):
    """One entry for each look outward, from each pixel at the border of a region."""

    region: np.ndarray
    start: np.ndarray  # places in the flattened image
    end: np.ndarray  # the first pixel that was looked for, or else the start
    distance: np.ndarray  # metres
    drop: np.ndarray  # from the start's lowest point to the end's

    @property
    def found(self) -> np.ndarray:
        return self.end != self.start

    @property
    def is_wall(self) -> np.ndarray:
        return self.drop > 1 + self.distance / 4


class Regions:
    """The mask's pixels that touch, and whose lowest points differ by at most `step` metres.

    Those that are too wide to be seen whole are never judged, and count as region 0.
    """

    def __init__(self, plan: Plan, mask: np.ndarray, step: float = np.inf) -> None:
        self._plan = plan
        self.labels, self.spans = _connect(mask, plan.lowest, step)

    def count(self, mask: np.ndarray) -> np.ndarray:
        """For each region, its pixels in the mask."""
        return np.bincount(self.labels[mask], minlength=len(self.spans))

    def mean(self, image: np.ndarray) -> np.ndarray:
        inside = self.labels > 0
        sums = np.bincount(self.labels[inside], image[inside], len(self.spans))
        return sums / np.maximum(self.count(inside), 1)

    def borders(self, wanted: np.ndarray, look: int) -> Borders:
        """Looks pass over all but the `wanted` pixels, and end unfound after `look` of them."""
        start, end, steps = _look_out(self.labels, wanted, look).T
        lowest = self._plan.lowest.ravel()
        with np.errstate(invalid="ignore"):
            drops = lowest[start] - lowest[end]
        borrowed = self._plan.roles.ravel() == 0  # such a height was measured farther off
        distances = (steps + borrowed[start] + borrowed[end]) * self._plan.pixel_size
        return Borders(self.labels.ravel()[start], start, end, distances, drops)

    def tally(self, borders: Borders, which: np.ndarray) -> np.ndarray:
        """For each region, how many of these looks are its own."""
        return np.bincount(borders.region[which], minlength=len(self.spans))

    def is_seen_around(self, borders: Borders) -> np.ndarray:
        """Not so for land that the scan's edge cuts off, whatever its other borders are like."""
        return self.tally(borders, borders.found) > self.tally(borders, ~borders.found)

    def pixels_of(self, chosen: np.ndarray) -> np.ndarray:
        return np.concatenate([[False], chosen[1:]]).take(self.labels)


@exact_kernel
def _connect(mask: np.ndarray, lowest: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's region, and the sides of each region's bounds."""
    rows, columns = mask.shape
    labels, seen = np.zeros(mask.shape, np.int32), ~mask
    found, spans = np.empty((mask.size, 2), np.int64), np.zeros((mask.size + 1, 2), np.int32)
    count = 1
    for first_x in range(rows):
        for first_y in range(columns):
            if seen[first_x, first_y]:
                continue
            found[0, 0], found[0, 1], seen[first_x, first_y] = first_x, first_y, True
            done, size, x1, y0, y1 = 0, 1, first_x, first_y, first_y
            while done < size:
                x, y, done = found[done, 0], found[done, 1], done + 1
                x1, y0, y1 = max(x1, x), min(y0, y), max(y1, y)
                for i, j in (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1):
                    if not (0 <= i < rows and 0 <= j < columns) or seen[index(i), index(j)]:
                        continue
                    if not abs(lowest[index(i), index(j)] - lowest[x, y]) > step:  # or is NaN
                        found[size, 0], found[size, 1], seen[i, j], size = i, j, True, size + 1
            if max(x1 - first_x, y1 - y0) < WIDEST:
                for n in range(size):
                    labels[found[n, 0], found[n, 1]] = count
                spans[count, 0], spans[count, 1], count = x1 - first_x + 1, y1 - y0 + 1, count + 1
    return labels, spans[:count]


@exact_kernel
def _look_out(labels: np.ndarray, wanted: np.ndarray, look: int) -> np.ndarray:
    rows, columns = labels.shape
    looks, count = np.empty((4 * np.count_nonzero(labels), 3), np.int64), 0
    for x in range(rows):
        for y in range(columns):
            if not labels[x, y]:
                continue
            for dx, dy in (-1, 0), (1, 0), (0, -1), (0, 1):
                end, steps = x * columns + y, 0
                for n in range(1, look + 1):
                    i, j = x + n * dx, y + n * dy
                    if not (0 <= i < rows and 0 <= j < columns):
                        break
                    if labels[i, j] == labels[x, y]:  # its own hole, or no border at all
                        steps = -1
                        break
                    if wanted[i, j]:
                        end, steps = i * columns + j, n
                        break
                if steps >= 0:
                    looks[count, 0], looks[count, 1], looks[count, 2] = x * columns + y, end, steps
                    count += 1
    return looks[:count]
