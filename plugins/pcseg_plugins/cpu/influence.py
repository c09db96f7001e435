"""The few pairs of a neighbour and a kernel point that have any influence."""

from typing import NamedTuple, Self

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel, fast_kernel, index
from pcseg_plugins.cpu.lanes import LANES, below, lowest_bit

TOUCHING = 1e-12  # a squared distance below which no direction can be told


class Pairs(NamedTuple):
    sums: np.ndarray  # query x taps + tap
    supports: np.ndarray
    strengths: np.ndarray  # influence x modulation

    @classmethod
    def empty(cls, count: int) -> Self:
        return cls(*(np.empty(count, dtype) for dtype in (np.uint32, np.uint32, np.float32)))


@exact_kernel
def find_pairs(
    neighbours: np.ndarray,
    queries: np.ndarray,
    supports: np.ndarray,
    kernel_points: np.ndarray,
    modulations: np.ndarray,
    sigma: np.float32,
    sums: np.ndarray,
    sources: np.ndarray,
    strengths: np.ndarray,
) -> int:
    """Fill the columns of `Pairs`, and count them."""
    taps, found = index(kernel_points.shape[1]), index(0)
    offsets = np.zeros((3, neighbours.shape[1] + LANES), np.float32)
    squared = np.empty(neighbours.shape[1] + LANES, np.float32)
    for i in range(index(len(queries))):
        count = 0
        while count < neighbours.shape[1] and neighbours[i, index(count)] >= 0:
            j = index(neighbours[i, index(count)])
            for axis in range(3):
                offsets[axis, index(count)] = supports[j, axis] - queries[i, axis]
            count += 1
        for lane in range(LANES):
            offsets[0, index(count + lane)] = np.inf
        for k in range(taps):
            x, y, z = kernel_points[i, k, 0], kernel_points[i, k, 1], kernel_points[i, k, 2]
            for h in range(index((count + LANES - 1) // LANES * LANES)):
                dx, dy, dz = offsets[0, h] - x, offsets[1, h] - y, offsets[2, h] - z
                squared[h] = dx * dx + dy * dy + dz * dz
            for start in range(0, count, LANES):
                bits = below(squared, start, sigma * sigma)
                while bits:
                    h = index(start + lowest_bit(bits))
                    sums[found], sources[found] = i * taps + k, neighbours[i, h]
                    strengths[found] = squared[h]
                    bits, found = bits & (bits - 1), found + index(1)
    modulation = modulations.reshape(-1)
    for pair in range(found):
        strengths[pair] = (np.float32(1) - np.sqrt(strengths[pair]) / sigma) * modulation[
            sums[pair]
        ]
    return found


@fast_kernel
def add_pairs(
    source: np.ndarray,
    read: np.ndarray,
    written: np.ndarray,
    strengths: np.ndarray,
    target: np.ndarray,
) -> None:
    for pair in range(len(strengths)):
        here, there, strength = read[pair], written[pair], strengths[pair]
        for c in range(index(source.shape[1])):
            target[there, c] += strength * source[here, c]


@fast_kernel
def pull_kernel_points(
    by_sums: np.ndarray,
    features: np.ndarray,
    sums: np.ndarray,
    sources: np.ndarray,
    queries: np.ndarray,
    supports: np.ndarray,
    kernel_points: np.ndarray,
    modulations: np.ndarray,
    sigma: np.float32,
    by_kernel_points: np.ndarray,
    by_modulations: np.ndarray,
) -> None:
    offset = np.empty(3, np.float32)
    for pair in range(len(sums)):
        (i, k), j = divmod(np.int64(sums[pair]), modulations.shape[1]), sources[pair]
        by_strength = squared = np.float32(0)
        for c in range(index(features.shape[1])):
            by_strength += by_sums[sums[pair], c] * features[j, c]
        for axis in range(3):
            offset[axis] = supports[j, axis] - queries[i, axis]
        for axis in range(3):
            offset[axis] -= kernel_points[i, k, axis]
            squared += offset[axis] * offset[axis]
        by_modulations[i, k] += by_strength * (1 - np.sqrt(squared) / sigma)
        if squared >= TOUCHING:
            pull = by_strength * modulations[i, k] / (np.sqrt(squared) * sigma)
            for axis in range(3):
                by_kernel_points[i, k, axis] += pull * offset[axis]
