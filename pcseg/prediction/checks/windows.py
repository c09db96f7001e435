"""What lies in a square around each pixel."""

import numpy as np

from pcseg.scene.terrain import slide


def widened(mask: np.ndarray, pixels: int) -> np.ndarray:
    return slide(np.maximum, mask, pixels) > 0


def count_within(mask: np.ndarray, pixels: int) -> np.ndarray:
    """How many of the mask's pixels are this near to each. Whole numbers are summed."""
    side, padded = 2 * pixels + 1, np.pad(mask, (pixels + 1, pixels))
    sums = padded.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)
    return sums[side:, side:] - sums[:-side, side:] - sums[side:, :-side] + sums[:-side, :-side]


def mean_within(shares: np.ndarray, mask: np.ndarray, pixels: int) -> np.ndarray:
    """Over the mask's pixels that are this near. Percents add up alike wherever an image starts."""
    percents = (np.where(mask, shares, 0) * 100 + 0.5).astype(np.uint8)
    return count_within(percents, pixels) / (100 * np.maximum(count_within(mask, pixels), 1))
