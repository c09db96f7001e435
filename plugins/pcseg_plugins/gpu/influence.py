"""What each kernel point of a query gathers from the neighbours, and the gradients of that.

One program takes one query. Its products run on the tensor cores in three passes, which keeps
float32's precision where a single TF32 pass would not.
"""

import triton
import triton.language as tl

from pcseg_plugins.cpu.influence import TOUCHING
from pcseg_plugins.gpu.basics import (
    linear_influence,
    load_index,
    load_points,
    load_rows,
    own_block,
    squared_length,
    table_block,
)
from pcseg_plugins.gpu.launching import kernel

_TOUCHING = tl.constexpr(TOUCHING)


@triton.jit
def _own_kernel(
    kernel_points: tl.tensor, modulations: tl.tensor, tap_count: tl.tensor, TAPS: tl.constexpr
) -> tuple[tl.tensor, ...]:
    """The rows of the query's taps among all queries', which exist, their points and weights."""
    taps = tl.arange(0, TAPS)
    rows, used = tl.program_id(0).to(tl.int64) * tap_count + taps, taps < tap_count
    if modulations is None:
        points, modulation = load_points(kernel_points, taps, used), used.to(tl.float32)
    else:
        points = load_points(kernel_points, rows, used)
        modulation = tl.load(modulations + rows, used, 0.0)
    return rows, used, points, modulation


@triton.jit
def _meet(
    points: tl.tuple, ranks: tl.tensor, neighbours: tl.tensor, queries: tl.tensor,
    supports: tl.tensor, support_count: tl.tensor, count: tl.tensor,
) -> tuple[tl.tensor, ...]:  # fmt: skip
    """Some neighbours, which are real, and their offsets by kernel point and neighbour."""
    query = tl.program_id(0).to(tl.int64)
    found, real = load_index(neighbours + query * count + ranks, ranks < count, support_count)
    x, y, z = load_points(supports, found, real)
    dx = (x - tl.load(queries + query * 3))[None, :] - points[0][:, None]
    dy = (y - tl.load(queries + query * 3 + 1))[None, :] - points[1][:, None]
    dz = (z - tl.load(queries + query * 3 + 2))[None, :] - points[2][:, None]
    return found, real, dx, dy, dz


@kernel
def gather_sums(
    sums: tl.tensor, features: tl.tensor, neighbours: tl.tensor, queries: tl.tensor,
    supports: tl.tensor, kernel_points: tl.tensor, modulations: tl.tensor,
    support_count: tl.tensor, count: tl.tensor, tap_count: tl.tensor, channels: tl.tensor,
    sigma: tl.tensor, TAPS: tl.constexpr, NEIGHBOURS: tl.constexpr, CHANNELS: tl.constexpr,
) -> None:  # fmt: skip
    rows, used, points, modulation = _own_kernel(kernel_points, modulations, tap_count, TAPS)
    columns, total = own_block(1, CHANNELS), tl.zeros((TAPS, CHANNELS), tl.float32)
    for done in range(0, count, NEIGHBOURS):
        ranks = done + tl.arange(0, NEIGHBOURS)
        found, real, x, y, z = _meet(
            points, ranks, neighbours, queries, supports, support_count, count
        )
        influence = linear_influence(squared_length(x, y, z), sigma)
        values = load_rows(features, found, real, columns, channels)
        total = tl.dot(influence, values, total, input_precision="tf32x3")
    places, inside = table_block(sums, rows, used, columns, channels)
    tl.store(places, total * modulation[:, None], inside)


@kernel
def spread_sums(
    by_sums: tl.tensor, by_features: tl.tensor, by_points: tl.tensor, by_modulations: tl.tensor,
    features: tl.tensor, neighbours: tl.tensor, queries: tl.tensor,
    supports: tl.tensor, kernel_points: tl.tensor, modulations: tl.tensor,
    support_count: tl.tensor, count: tl.tensor, tap_count: tl.tensor, channels: tl.tensor,
    sigma: tl.tensor, TAPS: tl.constexpr, NEIGHBOURS: tl.constexpr, CHANNELS: tl.constexpr,
) -> None:  # fmt: skip
    rows, used, points, modulation = _own_kernel(kernel_points, modulations, tap_count, TAPS)
    by_modulation = tl.zeros((TAPS,), tl.float32)
    by_x, by_y, by_z = by_modulation, by_modulation, by_modulation
    for done in range(0, count, NEIGHBOURS):
        ranks = done + tl.arange(0, NEIGHBOURS)
        found, real, x, y, z = _meet(
            points, ranks, neighbours, queries, supports, support_count, count
        )
        squared = squared_length(x, y, z)
        influence = linear_influence(squared, sigma)
        strengths = tl.trans(influence * modulation[:, None])
        by_strength = tl.zeros((TAPS, NEIGHBOURS), tl.float32)
        for first in range(0, channels, CHANNELS):
            columns = first + tl.arange(0, CHANNELS)
            by_sum = load_rows(by_sums, rows, used, columns, channels)
            owed = tl.dot(strengths, by_sum, input_precision="tf32x3")
            places, inside = table_block(by_features, found, real, columns, channels)
            tl.atomic_add(places, owed, inside, sem="relaxed")
            if modulations is not None:
                values = tl.trans(load_rows(features, found, real, columns, channels))
                by_strength = tl.dot(by_sum, values, by_strength, input_precision="tf32x3")
        if modulations is not None:
            by_modulation += tl.sum(by_strength * influence, 1)
            pull = (
                by_strength * modulation[:, None] * tl.rsqrt(tl.maximum(squared, _TOUCHING)) / sigma
            )
            pull = tl.where((influence > 0) & (squared >= _TOUCHING), pull, 0.0)
            by_x += tl.sum(pull * x, 1)
            by_y += tl.sum(pull * y, 1)
            by_z += tl.sum(pull * z, 1)
    if modulations is not None:
        tl.store(by_modulations + rows, by_modulation, used)
        tl.store(by_points + rows * 3, by_x, used)
        tl.store(by_points + rows * 3 + 1, by_y, used)
        tl.store(by_points + rows * 3 + 2, by_z, used)
