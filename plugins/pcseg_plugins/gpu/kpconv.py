"""Rigid and deformable KPConv: the kernel points' sums for a block of queries, then cuBLAS."""

from collections.abc import Iterator
from typing import Any

import torch
import triton
from torch import Tensor

from pcseg_plugins.gpu.influence import gather_sums, spread_sums
from pcseg_plugins.gpu.launching import launch, padded

_BLOCK_VALUES = 2**25  # bounds the memory for sums
_NEIGHBOURS = 16
_CHANNELS = 32


def deformable_kpconv(*tensors: Any, sigma: float) -> None:
    features, neighbours, queries, supports, weights, kernel_points, modulations, output = tensors
    geometry = neighbours, queries, supports, kernel_points, modulations
    for rows, sums, _ in _blocks(features, *geometry, sigma):
        torch.mm(sums, weights.T, out=output[rows])


def deformable_kpconv_backward(gradient: Tensor, *inputs: Any, sigma: float) -> tuple[Any, ...]:
    features, neighbours, queries, supports, weights, kernel_points, modulations = inputs
    geometry = neighbours, queries, supports, kernel_points, modulations
    by_features, by_weights = torch.zeros_like(features), torch.zeros_like(weights)
    moves = modulations is not None
    by_kernel = [torch.empty_like(part) if moves else None for part in geometry[-2:]]
    width, warps = padded(features.shape[1], _CHANNELS), _warps(kernel_points)
    if moves:  # the kernel points' own gradients need registers too
        width, warps = _CHANNELS // 2, 2 * warps
    for rows, sums, shared in _blocks(features, *geometry, sigma):
        by_weights.addmm_(gradient[rows].T, sums)
        torch.mm(gradient[rows], weights, out=sums)
        own = [part if part is None else part[rows] for part in by_kernel]
        arguments = sums, by_features, *own, *shared
        launch(spread_sums, (len(sums),), *arguments, width, num_warps=warps)
    return by_features, by_weights, *by_kernel


def rigid_kpconv(*tensors: Tensor, sigma: float) -> None:
    *inputs, output = tensors
    deformable_kpconv(*inputs, None, output, sigma=sigma)


def rigid_kpconv_backward(*tensors: Tensor, sigma: float) -> tuple[Tensor, ...]:
    gradient, *inputs = tensors
    return deformable_kpconv_backward(gradient, *inputs, None, sigma=sigma)[:2]


def _blocks(
    features: Tensor,
    neighbours: Tensor,
    queries: Tensor,
    supports: Tensor,
    kernel_points: Tensor,
    modulations: Tensor | None,
    sigma: float,
) -> Iterator[tuple[slice, Tensor, tuple[Any, ...]]]:
    """Rows of queries, their sums, and the kernels' arguments. No modulations means rigid."""
    taps, channels = kernel_points.shape[-2], features.shape[1]
    size = triton.next_power_of_2(_BLOCK_VALUES // (taps * channels))
    sizes = len(supports), neighbours.shape[1], taps, channels, sigma
    blocks, width = (padded(taps), _NEIGHBOURS), padded(channels, _CHANNELS)
    for first in range(0, len(queries), size):
        rows = slice(first, first + size)
        own = [kernel_points, modulations]
        if modulations is not None:
            own = [kernel_points[rows], modulations[rows]]
        shared = features, neighbours[rows], queries[rows], supports, *own, *sizes, *blocks
        sums = features.new_empty(len(queries[rows]), taps * channels)
        grid = len(sums), triton.cdiv(channels, width)
        launch(gather_sums, grid, sums, *shared, width, num_warps=_warps(kernel_points))
        yield rows, sums, shared


def _warps(kernel_points: Tensor) -> int:
    return padded(kernel_points.shape[-2]) // 16
