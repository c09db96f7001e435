"""Placing the points of a KPConv kernel."""

from functools import cache

import numpy as np


@cache
def kernel_points(count: int, starts: int = 8, steps: int = 600) -> np.ndarray:
    """Points that repel each other and are drawn to the centre, where the first is pinned.

    The others end at a mean distance of 1 from it.
    """
    points = np.random.default_rng(count).normal(size=(starts, count, 3))
    points[:, 0] = 0
    for step in range(steps):
        offsets, distances = _pairs(points)
        gradient = 2 * points - (offsets / distances[..., None] ** 3).sum(axis=2)
        steepness = np.linalg.norm(gradient, axis=2, keepdims=True)
        longest_move = 0.2 * (1 - step / steps)
        points[:, 1:] -= (gradient * np.minimum(0.15, longest_move / (steepness + 1e-12)))[:, 1:]
    energy = (points**2).sum(axis=(1, 2)) + (1 / _pairs(points)[1]).sum(axis=(1, 2)) / 2
    best = points[energy.argmin()]
    return best / np.linalg.norm(best[1:], axis=1).mean() if count > 1 else best


def _pairs(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    offsets = points[:, :, None] - points[:, None]
    distances = np.linalg.norm(offsets, axis=3)
    return offsets, np.where(np.eye(points.shape[1], dtype=bool), np.inf, distances)
