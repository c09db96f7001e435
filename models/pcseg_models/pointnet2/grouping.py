"""Choosing centres, and the regions around them."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from pcseg_models.pooling import mean, take, whole_clouds
from pcseg_plugins import torch_ops
from pcseg_plugins.definitions.basics import cloud_of


class Points(NamedTuple):
    xyz: Tensor
    splits: Tensor


class Regions(NamedTuple):
    """Each member of each region has a row of its own."""

    spread: Callable[[Tensor], Tensor]  # from the points' features to those rows
    offsets: Tensor  # of each row from its centre
    groups: Tensor  # the rows of each region, padded with -1


def sample(points: Points, stride: int, *, trim: bool) -> Points:
    """`trim` keeps the spare rows from batch norm, but makes the shape depend on the data."""
    chosen, splits = torch_ops.farthest_point_sample(*points, stride=stride)
    return Points(take(points.xyz, chosen[: int(splits[-1])] if trim else chosen), splits)


def search(centres: Points, points: Points, count: int, radius: float | None = None) -> Tensor:
    clouds = centres.xyz, points.xyz, centres.splits, points.splits
    if radius is None:
        return torch_ops.nearest_neighbours(*clouds, count=count)
    return torch_ops.ball_query(*clouds, radius=radius, count=count)


def offsets_of(neighbours: Tensor, centres: Points, points: Points) -> Tensor:
    gathered = take(points.xyz, neighbours.flatten()).unflatten(0, neighbours.shape)
    return gathered - centres.xyz[:, None]


def regions_around(centres: Points, points: Points, neighbours: Tensor) -> Regions:
    """Padding repeats the nearest member, so batch norm sees only real rows. Pooling skips it."""
    members = torch.where(neighbours < 0, neighbours[:, :1], neighbours)
    rows = torch.arange(members.numel(), dtype=members.dtype, device=members.device)
    return Regions(
        lambda features: take(features, members.flatten()),
        offsets_of(members, centres, points).flatten(0, 1),
        torch.where(neighbours < 0, -1, rows.view_as(members)),
    )


def cloud_regions(points: Points) -> Regions:
    """Each cloud is one region, centred on its mean."""
    groups = whole_clouds(*points)
    offsets = points.xyz - to_members(mean(points.xyz, groups), points)
    return Regions(lambda features: features, offsets, groups)


def to_members(per_cloud: Tensor, points: Points) -> Tensor:
    """Give each point the row of its cloud."""
    clouds = cloud_of(*points)
    return take(per_cloud, torch.where(clouds < per_cloud.shape[0], clouds, -1))
