"""Rigid and deformable KPConv: sparse sums for a block of queries, then one matrix product."""

from collections.abc import Iterator

import numpy as np

from pcseg_plugins.cpu import influence

_BLOCK_VALUES = 2**16  # sums that stay in the second-level cache
_FEWEST_ROWS = 256  # fewer would not repay the reading of wide weights


def deformable(
    features: np.ndarray,
    neighbours: np.ndarray,
    queries: np.ndarray,
    supports: np.ndarray,
    weights: np.ndarray,
    *kernel: np.ndarray,
    sigma: float,
) -> tuple[np.ndarray]:
    output = np.empty((len(queries), len(weights)), np.float32)
    for rows, sums, _ in _blocks(features, neighbours, queries, supports, *kernel, sigma=sigma):
        np.matmul(sums, weights.T, out=output[rows])
    return (output,)


def deformable_backward(
    gradient: np.ndarray, *inputs: np.ndarray, sigma: float, moves: bool = True
) -> tuple[np.ndarray, ...]:
    features, neighbours, queries, supports, weights, kernel_points, modulations = inputs
    geometry = neighbours, queries, supports, kernel_points, modulations
    by_features, by_weights = np.zeros_like(features), np.zeros_like(weights)
    by_kernel = [np.zeros(part.shape, np.float32) for part in (kernel_points, modulations)]
    for rows, sums, pairs in _blocks(features, *geometry, sigma=sigma):
        by_weights += gradient[rows].T @ sums
        by_sums = np.matmul(gradient[rows], weights, out=sums).reshape(-1, features.shape[1])
        influence.add_pairs(by_sums, pairs.sums, pairs.supports, pairs.strengths, by_features)
        if moves:
            influence.pull_kernel_points(
                by_sums, features, pairs.sums, pairs.supports, queries[rows], supports,
                kernel_points[rows], modulations[rows], np.float32(sigma),
                *(part[rows] for part in by_kernel),
            )  # fmt: skip
    return by_features, by_weights, *by_kernel


def rigid(*inputs: np.ndarray, sigma: float) -> tuple[np.ndarray]:
    return deformable(*_unmoved(*inputs), sigma=sigma)


def rigid_backward(
    gradient: np.ndarray, *inputs: np.ndarray, sigma: float
) -> tuple[np.ndarray, ...]:
    return deformable_backward(gradient, *_unmoved(*inputs), sigma=sigma, moves=False)[:2]


def _unmoved(*inputs: np.ndarray) -> tuple[np.ndarray, ...]:
    """The inputs of a deformable convolution in which every query has the same kernel."""
    *shared, kernel_points = inputs
    shape = len(inputs[1]), len(kernel_points)
    ones = np.broadcast_to(np.float32(1), shape)
    return *shared, np.broadcast_to(kernel_points, (*shape, 3)), ones


def _blocks(
    features: np.ndarray,
    neighbours: np.ndarray,
    queries: np.ndarray,
    supports: np.ndarray,
    kernel_points: np.ndarray,
    modulations: np.ndarray,
    *,
    sigma: float,
) -> Iterator[tuple[slice, np.ndarray, influence.Pairs]]:
    """Rows of queries, the features that each of their kernel points gathers, and from where."""
    taps, channels = kernel_points.shape[1], features.shape[1]
    size = max(_FEWEST_ROWS, _BLOCK_VALUES // (taps * channels))
    room = influence.Pairs.empty(size * taps * neighbours.shape[1])
    for first in range(0, len(queries), size):
        rows = slice(first, first + size)
        found = influence.find_pairs(
            neighbours[rows], queries[rows], supports, kernel_points[rows].copy(),
            modulations[rows].copy(), np.float32(sigma), *room,
        )  # fmt: skip
        pairs = influence.Pairs(*(column[:found] for column in room))
        sums = np.zeros((len(queries[rows]) * taps, channels), np.float32)
        influence.add_pairs(features, pairs.supports, pairs.sums, pairs.strengths, sums)
        yield rows, sums.reshape(-1, taps * channels), pairs
