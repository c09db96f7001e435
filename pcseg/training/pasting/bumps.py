"""Smooth random relief."""

import numpy as np


def bumps(x: np.ndarray, y: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    """Of about unit variance, and about `size` metres across."""
    waves = rng.normal(0, 2 / size, (6, 2)).astype(np.float32) @ np.array([x, y], np.float32)
    return np.sin(waves + rng.uniform(0, 7, (6, 1)).astype(np.float32)).sum(axis=0) / 3**0.5
