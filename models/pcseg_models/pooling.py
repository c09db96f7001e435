"""Merging the rows of a group into one. A group lists its rows, padded with -1."""

from typing import Literal

import torch
from torch import Tensor

from pcseg_plugins import torch_ops

Pooling = Literal["max", "mean", "weighted-mean", "max-and-mean"]

_SHARPNESS = 5  # of the weighted mean, per radius


def take(rows: Tensor, indices: Tensor) -> Tensor:
    """The rows at a flat list of indices, with zeros for -1."""
    return torch.nn.functional.pad(rows, (0, 0, 1, 0)).index_select(0, indices + 1)


def whole_clouds(rows: Tensor, splits: Tensor) -> Tensor:
    """One group for each cloud, long enough for a cloud that holds all the rows."""
    steps = torch.arange(rows.shape[0] + 1, dtype=splits.dtype, device=splits.device)
    groups = splits[:-1, None] + steps
    return torch.where(groups < splits[1:, None], groups, -1)


def weighted_mean(features: Tensor, groups: Tensor, weights: Tensor) -> Tensor:
    weights = weights * (groups >= 0)
    shares = weights / weights.sum(dim=1, keepdim=True).clamp(min=1e-30)
    return torch_ops.interpolate(features, groups, shares)


def mean(features: Tensor, groups: Tensor) -> Tensor:
    return weighted_mean(features, groups, torch.ones_like(groups, dtype=torch.float32))


def pool(pooling: Pooling, features: Tensor, groups: Tensor, offsets: Tensor) -> Tensor:
    """The offsets are those of the rows from their groups' centres, in radii."""
    if pooling == "mean":
        return mean(features, groups)
    if pooling == "weighted-mean":
        distances = take(offsets.square().sum(dim=1, keepdim=True).sqrt(), groups.flatten())
        scores = torch.where(groups < 0, -1e30, -_SHARPNESS * distances.view_as(groups))
        return torch_ops.interpolate(features, groups, scores.softmax(dim=1))
    largest = torch_ops.neighbour_max(features, groups)
    return largest if pooling == "max" else torch.cat([largest, mean(features, groups)], dim=1)
