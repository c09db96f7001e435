"""The weighted sum and the maximum of the neighbours' features."""

import numpy as np

from pcseg_plugins.cpu.jit import fast_kernel, index


def interpolate(
    features: np.ndarray, neighbours: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray]:
    output = np.zeros((len(neighbours), features.shape[1]), np.float32)
    _add_shares(features, neighbours, shares, False, output)
    return (output,)


def interpolate_backward(
    gradient: np.ndarray, features: np.ndarray, neighbours: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray]:
    by_features = np.zeros_like(features)
    _add_shares(gradient, neighbours, shares, True, by_features)
    return (by_features,)


def maximum(features: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray]:
    output = np.zeros((len(neighbours), features.shape[1]), np.float32)
    _maximum(features, neighbours, output)
    return (output,)


def maximum_backward(
    gradient: np.ndarray, features: np.ndarray, neighbours: np.ndarray
) -> tuple[np.ndarray]:
    by_features = np.zeros_like(features)
    _pay_winners(gradient.copy(), features, neighbours, *maximum(features, neighbours), by_features)
    return (by_features,)


@fast_kernel
def _add_shares(
    source: np.ndarray,
    neighbours: np.ndarray,
    shares: np.ndarray,
    transposed: bool,
    target: np.ndarray,
) -> None:
    for i in range(index(len(neighbours))):
        for h in range(index(neighbours.shape[1])):
            if neighbours[i, h] < 0:
                break
            j, share = index(neighbours[i, h]), shares[i, h]
            read, written = (i, j) if transposed else (j, i)
            for c in range(index(source.shape[1])):
                target[written, c] += share * source[read, c]


@fast_kernel
def _maximum(features: np.ndarray, neighbours: np.ndarray, output: np.ndarray) -> None:
    for i in range(index(len(neighbours))):
        for h in range(index(neighbours.shape[1])):
            if neighbours[i, h] < 0:
                break
            j = index(neighbours[i, h])
            for c in range(index(features.shape[1])):
                output[i, c] = max(output[i, c], features[j, c]) if h else features[j, c]


@fast_kernel
def _pay_winners(
    unpaid: np.ndarray,
    features: np.ndarray,
    neighbours: np.ndarray,
    maxima: np.ndarray,
    by_features: np.ndarray,
) -> None:
    """The first neighbour that holds a maximum takes all of its gradient."""
    for i in range(index(len(neighbours))):
        for h in range(index(neighbours.shape[1])):
            if neighbours[i, h] < 0:
                break
            j = index(neighbours[i, h])
            for c in range(index(features.shape[1])):
                paid = unpaid[i, c] * np.float32(features[j, c] == maxima[i, c])
                by_features[j, c] += paid
                unpaid[i, c] -= paid
