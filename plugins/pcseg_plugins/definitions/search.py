"""The operators that choose points. Ties go to the lowest index."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from pcseg_plugins.cpu.farthest import most_centres
from pcseg_plugins.definitions.basics import (
    cloud_of,
    repeat,
    row_numbers,
    smallest,
    squared_distance,
)


def farthest_point_sample(points: Tensor, splits: Tensor, *, stride: int) -> tuple[Tensor, Tensor]:
    """One point in `stride` of each cloud, rounded up, and the splits of these centres.

    A cloud's first point comes first, then always the one farthest from all that came before.
    Spare rows at the end hold -1.
    """
    counts = (splits[1:] - splits[:-1] + (stride - 1)) // stride
    centre_splits = pad(counts.cumsum(dim=0), (1, 0))
    size = most_centres(points.shape[0], splits.shape[0], stride)
    slots = torch.arange(size, device=points.device)
    point_clouds, slot_clouds = cloud_of(points, splits), cloud_of(slots, centre_splits)

    def choose(slot: int, gaps: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
        own = point_clouds == slot_clouds[slot]
        _, centre = torch.where(own, gaps, -1).max(dim=0)
        squared = squared_distance(points, points[centre])
        closer = own & (squared < gaps)
        return torch.where(closer, squared, gaps), torch.where(slots == slot, centre, centres)

    start = torch.full_like(points[:, 0], torch.inf), torch.full_like(slots, -1)
    _, centres = repeat(centre_splits[-1], choose, *start)
    return centres.int(), centre_splits.int()


def ball_query(
    queries: Tensor,
    supports: Tensor,
    query_splits: Tensor,
    support_splits: Tensor,
    *,
    radius: float,
    count: int,
) -> Tensor:
    """The `count` nearest supports of the query's cloud closer than `radius`, nearest first."""
    squared = squared_distance(supports[None], queries[:, None])
    clouds = torch.where(
        row_numbers(queries) < query_splits[-1], cloud_of(queries, query_splits), -1
    )
    same_cloud = clouds[:, None] == cloud_of(supports, support_splits)
    limit = queries.new_tensor(radius)  # ONNX keeps it in float32
    squared = torch.where(same_cloud & (squared < limit * limit), squared, torch.inf)
    nearest, order = smallest(pad(squared, (0, count), value=torch.inf), count)
    return torch.where(nearest < torch.inf, order, -1).int()


def nearest_neighbours(*clouds: Tensor, count: int) -> Tensor:
    """A ball query with no limit to its radius."""
    return ball_query(*clouds, radius=torch.inf, count=count)
