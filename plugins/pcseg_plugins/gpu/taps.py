"""Each neighbour's nearest kernel point, for the depthwise convolution."""

import triton
import triton.language as tl
from torch import Tensor

from pcseg_plugins.gpu.basics import (
    linear_influence,
    load_index,
    load_points,
    own_block,
    squared_length,
)
from pcseg_plugins.gpu.launching import kernel, launch

_PAIRS = 512


def kernel_influence(
    queries: Tensor,
    supports: Tensor,
    neighbours: Tensor,
    kernel_points: Tensor,
    taps: Tensor,
    influences: Tensor,
    *,
    sigma: float,
) -> None:
    launch(
        _nearest_taps, (triton.cdiv(neighbours.numel(), _PAIRS),),
        queries, supports, neighbours, kernel_points, taps, influences,
        len(queries), len(supports), neighbours.shape[1], len(kernel_points), sigma, _PAIRS,
    )  # fmt: skip


@kernel
def _nearest_taps(
    queries: tl.tensor, supports: tl.tensor, neighbours: tl.tensor, kernel_points: tl.tensor,
    taps: tl.tensor, influences: tl.tensor, query_count: tl.tensor, support_count: tl.tensor,
    count: tl.constexpr, tap_count: tl.tensor, sigma: tl.tensor, PAIRS: tl.constexpr,
) -> None:  # fmt: skip
    pairs = own_block(0, PAIRS)
    live = pairs // count < query_count
    found, real = load_index(neighbours + pairs, live, support_count)
    x, y, z = load_points(supports, found, real)
    qx, qy, qz = load_points(queries, pairs // count, real)
    x, y, z = x - qx, y - qy, z - qz
    best, nearest = tl.full((PAIRS,), float("inf"), tl.float32), tl.zeros((PAIRS,), tl.int32)
    for tap in range(tap_count):
        place = kernel_points + tap * 3
        squared = squared_length(x - tl.load(place), y - tl.load(place + 1), z - tl.load(place + 2))
        nearest = tl.where(squared < best, tap, nearest)
        best = tl.minimum(squared, best)
    tl.store(taps + pairs, tl.where(real, nearest, 0), live)
    tl.store(influences + pairs, tl.where(real, linear_influence(best, sigma), 0.0), live)
