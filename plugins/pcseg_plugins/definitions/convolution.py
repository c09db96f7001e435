"""The three forms of kernel point convolution."""

import torch
from torch import Tensor

from pcseg_plugins.cpu.influence import TOUCHING
from pcseg_plugins.definitions.basics import gather, squared_distance


def kernel_influence(
    queries: Tensor, supports: Tensor, neighbours: Tensor, kernel_points: Tensor, *, sigma: float
) -> tuple[Tensor, Tensor]:
    """Each neighbour's nearest kernel point (its tap) and that point's linear influence on it.

    Ties go to the lowest index. Padding has tap 0 and no influence.
    """
    squared, taps = _to_kernel(queries, supports, neighbours, kernel_points[None]).min(dim=1)
    padding = neighbours < 0
    return torch.where(padding, 0, taps).int(), torch.where(padding, 0, _linear(squared, sigma))


def depthwise_kpconv(
    features: Tensor, neighbours: Tensor, taps: Tensor, influences: Tensor, weights: Tensor
) -> Tensor:
    """The sum over neighbours of influence x features x the tap's weights, channel by channel."""
    return (influences[..., None] * gather(features, neighbours) * weights[taps.long()]).sum(dim=1)


def deformable_kpconv(
    features: Tensor,
    neighbours: Tensor,
    queries: Tensor,
    supports: Tensor,
    weights: Tensor,
    kernel_points: Tensor,
    modulations: Tensor,
    *,
    sigma: float,
) -> Tensor:
    """Each of a query's own kernel points sums influence x features over the neighbours.

    The sums, times their modulations, are laid side by side and multiplied by the weights.
    """
    squared = _to_kernel(queries, supports, neighbours, kernel_points)
    sums = _linear(squared.clamp(min=TOUCHING), sigma) @ gather(features, neighbours)
    return (modulations[..., None] * sums).flatten(1) @ weights.T


def rigid_kpconv(*inputs: Tensor, sigma: float) -> Tensor:
    """The deformable form, with the same kernel points for all queries and no modulation."""
    *shared, kernel_points = inputs
    ones = torch.full_like(kernel_points[None, :, 0], 1)
    unmoved = [*shared, kernel_points[None], ones]
    return deformable_kpconv(*unmoved, sigma=sigma)


def _to_kernel(
    queries: Tensor, supports: Tensor, neighbours: Tensor, kernel_points: Tensor
) -> Tensor:
    """Squared distances by query, kernel point and neighbour."""
    offsets = gather(supports, neighbours) - queries[:, None]
    return squared_distance(offsets[:, None], kernel_points[:, :, None])


def _linear(squared: Tensor, sigma: float) -> Tensor:
    return (1 - squared.sqrt() / sigma).clamp(min=0)
