"""Checking that an exported model gives what its network gives."""

import numpy as np

TOLERANCE = 1e-3
HALF_TOLERANCE = 0.1  # for float16, which keeps three digits through each of many layers


class ParityError(Exception):
    pass


def check_parity(expected: np.ndarray, actual: np.ndarray, tolerance: float = TOLERANCE) -> float:
    """The largest difference between the logits, relative where a logit is larger than 1."""
    if expected.shape != actual.shape:
        raise ParityError(f"the logits have shape {actual.shape}, not {expected.shape}")
    worst = float((np.abs(actual - expected) / np.maximum(1, np.abs(expected))).max(initial=0))
    if not worst <= tolerance:
        raise ParityError(f"the logits differ by {worst:.2g}, and {tolerance} is the limit")
    return worst
