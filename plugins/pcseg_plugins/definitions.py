"""What each operator means, in plain tensor operations. The kernels must match these.

Several clouds lie end to end in one tensor, and `splits` holds the row at which each starts,
then the total. A list of neighbours is padded at its end with -1.
"""

import torch
from torch import Tensor


def ball_query(
    queries: Tensor,
    supports: Tensor,
    query_splits: Tensor,
    support_splits: Tensor,
    *,
    radius: float,
    count: int,
) -> Tensor:
    """The `count` nearest supports of the query's own cloud that are closer than `radius`.

    They come nearest first, and ties go to the lowest index.
    """
    squared = _squared_length(supports[None] - queries[:, None])
    same_cloud = _cloud_of(queries, query_splits)[:, None] == _cloud_of(supports, support_splits)
    limit = queries.new_tensor(radius)  # ONNX keeps it in float32
    squared = torch.where(same_cloud & (squared < limit * limit), squared, torch.inf)
    padded = torch.nn.functional.pad(squared, (0, count), value=torch.inf)
    nearest, order = padded.sort(dim=1, stable=True)
    return torch.where(nearest < torch.inf, order, -1)[:, :count].int()


def kernel_influence(
    queries: Tensor, supports: Tensor, neighbours: Tensor, kernel_points: Tensor, *, sigma: float
) -> tuple[Tensor, Tensor]:
    """Each neighbour's nearest kernel point (its tap) and that point's linear influence on it.

    Ties go to the lowest index. Padding has tap 0 and no influence.
    """
    offsets = _gather(supports, neighbours) - queries[:, None]
    squared, taps = _squared_length(offsets[:, :, None] - kernel_points).min(dim=2)
    influences = (1 - squared.sqrt() / sigma).clamp(min=0)
    return torch.where(neighbours < 0, 0, taps).int(), torch.where(neighbours < 0, 0, influences)


def depthwise_kpconv(
    features: Tensor, neighbours: Tensor, taps: Tensor, influences: Tensor, weights: Tensor
) -> Tensor:
    """The sum over neighbours of influence x features x the tap's weights, channel by channel."""
    return (influences[..., None] * _gather(features, neighbours) * weights[taps.long()]).sum(dim=1)


def _gather(rows: Tensor, neighbours: Tensor) -> Tensor:
    """Index -1 reads a row of zeros."""
    return torch.nn.functional.pad(rows, (0, 0, 0, 1))[neighbours.long()]


def _cloud_of(points: Tensor, splits: Tensor) -> Tensor:
    return (torch.arange(points.shape[0], device=points.device)[:, None] >= splits[1:]).sum(dim=1)


def _squared_length(vectors: Tensor) -> Tensor:
    """Summed in a fixed order, because the last bit can decide an index."""
    squares = vectors * vectors
    return squares[..., 0] + squares[..., 1] + squares[..., 2]
