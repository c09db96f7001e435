"""Small operations on images."""

import numpy as np


def eased(ratio: np.ndarray) -> np.ndarray:
    """From 0 to 1, and a half where the ratio is 1."""
    return ratio**2 / (1 + ratio**2)


def _around(image: np.ndarray, combine: np.ufunc, reach: int) -> np.ndarray:
    """Over the square around each pixel."""
    for _ in "xy":
        padded = np.pad(image, ((reach, reach), (0, 0)))
        image = combine.reduce([padded[n : n + len(image)] for n in range(2 * reach + 1)]).T
    return image


def highest_near(image: np.ndarray, reach: int = 1) -> np.ndarray:
    return _around(image, np.maximum, reach)


def mean_near(image: np.ndarray) -> np.ndarray:
    return _around(image.astype(np.float32), np.add, 1) / 9
