"""Depthwise KPConv: each neighbour meets only its nearest kernel point."""

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel, fast_kernel, index
from pcseg_plugins.cpu.lanes import SUM_LANES, sum_products

_BLOCK = 32  # queries whose offsets stay in the first-level cache together


def kernel_influence(
    queries: np.ndarray,
    supports: np.ndarray,
    neighbours: np.ndarray,
    kernel_points: np.ndarray,
    *,
    sigma: float,
) -> tuple[np.ndarray, np.ndarray]:
    taps, influences = np.empty(neighbours.shape, np.int32), np.empty(neighbours.shape, np.float32)
    _nearest_taps(
        queries, supports, neighbours, kernel_points, np.float32(sigma),
        taps.reshape(-1), influences.reshape(-1),
    )  # fmt: skip
    return taps, influences


def convolve(
    features: np.ndarray,
    neighbours: np.ndarray,
    taps: np.ndarray,
    influences: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray]:
    output = np.empty((len(neighbours), features.shape[1]), np.float32)
    features, weights = np.ascontiguousarray(features), np.ascontiguousarray(weights)
    _convolve(features, neighbours, taps, influences, weights, output)
    return (output,)


def convolve_backward(
    gradient: np.ndarray,
    features: np.ndarray,
    neighbours: np.ndarray,
    taps: np.ndarray,
    influences: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    by_features, by_weights = np.zeros_like(features), np.zeros_like(weights)
    _spread(gradient, features, neighbours, taps, influences, weights, by_features, by_weights)
    return by_features, by_weights


@exact_kernel
def _nearest_taps(
    queries: np.ndarray,
    supports: np.ndarray,
    neighbours: np.ndarray,
    kernel_points: np.ndarray,
    sigma: np.float32,
    taps: np.ndarray,
    influences: np.ndarray,
) -> None:
    count = neighbours.shape[1]
    xs, ys = np.empty(_BLOCK * count, np.float32), np.empty(_BLOCK * count, np.float32)
    zs, best = np.empty(_BLOCK * count, np.float32), np.empty(_BLOCK * count, np.float32)
    nearest, slots = np.empty(_BLOCK * count, np.int32), np.empty(_BLOCK * count, np.uint64)
    for first in range(0, len(queries), _BLOCK):
        pairs = index(0)
        for i in range(index(first), index(min(first + _BLOCK, len(queries)))):
            for h in range(index(count)):
                taps[i * index(count) + h], influences[i * index(count) + h] = 0, 0
            for h in range(index(count)):
                if neighbours[i, h] < 0:
                    break
                j = index(neighbours[i, h])
                xs[pairs] = supports[j, 0] - queries[i, 0]
                ys[pairs] = supports[j, 1] - queries[i, 1]
                zs[pairs] = supports[j, 2] - queries[i, 2]
                best[pairs], nearest[pairs], slots[pairs] = np.inf, 0, i * index(count) + h
                pairs += index(1)
        for k in range(len(kernel_points)):
            kx, ky, kz = kernel_points[k, 0], kernel_points[k, 1], kernel_points[k, 2]
            for pair in range(pairs):
                dx, dy, dz = xs[pair] - kx, ys[pair] - ky, zs[pair] - kz
                squared = dx * dx + dy * dy + dz * dz
                nearest[pair] = max(nearest[pair], np.int32(k * (squared < best[pair])))
                best[pair] = min(best[pair], squared)
        for pair in range(pairs):
            best[pair] = max(np.float32(0), np.float32(1) - np.sqrt(best[pair]) / sigma)
        for pair in range(pairs):
            taps[slots[pair]], influences[slots[pair]] = nearest[pair], best[pair]


@fast_kernel
def _convolve(
    features: np.ndarray,
    neighbours: np.ndarray,
    taps: np.ndarray,
    influences: np.ndarray,
    weights: np.ndarray,
    output: np.ndarray,
) -> None:
    channels = features.shape[1]
    in_lanes = channels // SUM_LANES * SUM_LANES
    for i in range(len(neighbours)):
        count = 0
        for h in range(index(neighbours.shape[1])):
            count += neighbours[index(i), h] >= 0
        for c in range(0, in_lanes, SUM_LANES):
            sum_products(output, features, weights, neighbours, taps, influences, i, count, c)
        for c in range(in_lanes, channels):
            total = np.float32(0)
            for h in range(count):
                total += influences[i, h] * features[neighbours[i, h], c] * weights[taps[i, h], c]
            output[i, c] = total


@fast_kernel
def _spread(
    gradient: np.ndarray,
    features: np.ndarray,
    neighbours: np.ndarray,
    taps: np.ndarray,
    influences: np.ndarray,
    weights: np.ndarray,
    by_features: np.ndarray,
    by_weights: np.ndarray,
) -> None:
    for i in range(index(len(neighbours))):
        for h in range(index(neighbours.shape[1])):
            if neighbours[i, h] < 0:
                break
            j, k, influence = index(neighbours[i, h]), index(taps[i, h]), influences[i, h]
            for c in range(index(features.shape[1])):
                share = influence * gradient[i, c]
                by_features[j, c] += share * weights[k, c]
                by_weights[k, c] += share * features[j, c]
