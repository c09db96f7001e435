"""Weighted sums of the neighbours' features. Depthwise KPConv is interpolation with weights."""

import torch
import triton.language as tl
from torch import Tensor

from pcseg_plugins.gpu.basics import load_index, load_rows, own_block, table_block
from pcseg_plugins.gpu.launching import kernel, launch_on_features, padded


def interpolate(features: Tensor, neighbours: Tensor, shares: Tensor, output: Tensor) -> None:
    launch_on_features(_add_up, features, neighbours, shares, output, None, None, 0)


def interpolate_backward(
    gradient: Tensor, features: Tensor, neighbours: Tensor, shares: Tensor
) -> tuple[Tensor]:
    by_features = torch.zeros_like(features)
    launch_on_features(
        _hand_back, features, neighbours, shares, gradient, by_features, None, None, None, 0, TAPS=1
    )
    return (by_features,)


def depthwise_kpconv(
    features: Tensor,
    neighbours: Tensor,
    taps: Tensor,
    influences: Tensor,
    weights: Tensor,
    output: Tensor,
) -> None:
    arguments = influences, output, taps, weights, len(weights)
    launch_on_features(_add_up, features, neighbours, *arguments)


def depthwise_kpconv_backward(
    gradient: Tensor,
    features: Tensor,
    neighbours: Tensor,
    taps: Tensor,
    influences: Tensor,
    weights: Tensor,
) -> tuple[Tensor, Tensor]:
    by_features, by_weights = torch.zeros_like(features), torch.zeros_like(weights)
    arguments = influences, gradient, by_features, taps, weights, by_weights, len(weights)
    launch_on_features(_hand_back, features, neighbours, *arguments, TAPS=padded(len(weights)))
    return by_features, by_weights


@kernel
def _add_up(
    features: tl.tensor, neighbours: tl.tensor, shares: tl.tensor, output: tl.tensor,
    taps: tl.tensor, weights: tl.tensor, tap_count: tl.tensor,
    query_count: tl.tensor, support_count: tl.tensor, count: tl.tensor, channels: tl.tensor,
    QUERIES: tl.constexpr, CHANNELS: tl.constexpr,
) -> None:  # fmt: skip
    rows, columns = own_block(0, QUERIES), own_block(1, CHANNELS)
    live, total = rows < query_count, tl.zeros((QUERIES, CHANNELS), tl.float32)
    for rank in range(count):
        pairs = rows * count + rank
        found, real = load_index(neighbours + pairs, live, support_count)
        term = load_rows(features, found, real, columns, channels)
        if taps is not None:
            tap, known = load_index(taps + pairs, real, tap_count)
            term *= load_rows(weights, tap, known, columns, channels)
        total += term * tl.load(shares + pairs, real, 0.0)[:, None]
    places, inside = table_block(output, rows, live, columns, channels)
    tl.store(places, total, inside)


@kernel
def _hand_back(
    features: tl.tensor, neighbours: tl.tensor, shares: tl.tensor,
    gradient: tl.tensor, by_features: tl.tensor,
    taps: tl.tensor, weights: tl.tensor, by_weights: tl.tensor, tap_count: tl.tensor,
    query_count: tl.tensor, support_count: tl.tensor, count: tl.tensor, channels: tl.tensor,
    QUERIES: tl.constexpr, CHANNELS: tl.constexpr, TAPS: tl.constexpr,
) -> None:  # fmt: skip
    rows, columns, all_taps = own_block(0, QUERIES), own_block(1, CHANNELS), tl.arange(0, TAPS)
    live, by_taps = rows < query_count, tl.zeros((TAPS, CHANNELS), tl.float32)
    by_output = load_rows(gradient, rows, live, columns, channels)
    for rank in range(count):
        pairs = rows * count + rank
        found, real = load_index(neighbours + pairs, live, support_count)
        owed = by_output * tl.load(shares + pairs, real, 0.0)[:, None]
        if taps is not None:
            # Summed here first: every pair adding to the same few weights would queue.
            tap, known = load_index(taps + pairs, real, tap_count)
            chosen = (all_taps[:, None] == tap[None, :]).to(tl.float32)
            terms = owed * load_rows(features, found, real, columns, channels)
            by_taps = tl.dot(chosen, terms, by_taps, input_precision="tf32x3")
            owed *= load_rows(weights, tap, known, columns, channels)
        places, inside = table_block(by_features, found, real, columns, channels)
        tl.atomic_add(places, owed, inside, sem="relaxed")
    if taps is not None:
        spots, used = table_block(by_weights, all_taps, all_taps < tap_count, columns, channels)
        tl.atomic_add(spots, by_taps, used, sem="relaxed")
