"""Each channel's maximum over the neighbours."""

import torch
import triton.language as tl
from torch import Tensor

from pcseg_plugins.gpu.basics import load_index, load_rows, own_block, table_block
from pcseg_plugins.gpu.launching import kernel, launch_on_features


def neighbour_max(features: Tensor, neighbours: Tensor, output: Tensor) -> None:
    launch_on_features(_find_winners, features, neighbours, output, None)


def neighbour_max_backward(gradient: Tensor, features: Tensor, neighbours: Tensor) -> tuple[Tensor]:
    by_features = torch.zeros_like(features)
    launch_on_features(_find_winners, features, neighbours, gradient, by_features)
    return (by_features,)


@kernel
def _find_winners(
    features: tl.tensor, neighbours: tl.tensor, output: tl.tensor, by_features: tl.tensor,
    query_count: tl.tensor, support_count: tl.tensor, count: tl.tensor, channels: tl.tensor,
    QUERIES: tl.constexpr, CHANNELS: tl.constexpr,
) -> None:  # fmt: skip
    """Write their values to `output`, or pay them the gradient that it holds."""
    rows, columns = own_block(0, QUERIES), own_block(1, CHANNELS)
    live, largest = rows < query_count, tl.zeros((QUERIES, CHANNELS), tl.float32)
    winners = tl.full((QUERIES, CHANNELS), -1, tl.int32)
    for rank in range(count):
        found, real = load_index(neighbours + rows * count + rank, live, support_count)
        values = load_rows(features, found, real, columns, channels)
        wins = real[:, None] & ((values > largest) | (winners < 0))
        largest = tl.where(wins, values, largest)
        winners = tl.where(wins, found.to(tl.int32)[:, None], winners)
    places, inside = table_block(output, rows, live, columns, channels)
    if by_features is None:
        tl.store(places, largest, inside)
    else:
        paid = by_features + winners.to(tl.int64) * channels + columns[None, :]
        tl.atomic_add(paid, tl.load(places, inside, 0.0), inside & (winners >= 0), sem="relaxed")
