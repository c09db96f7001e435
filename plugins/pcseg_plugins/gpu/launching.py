"""How every GPU kernel is compiled and started."""

from typing import Any

import triton
from torch import Tensor

# Triton would otherwise compile again whenever one of these happens to be 1 or a multiple of 16.
kernel = triton.jit(
    do_not_specialize=["point_count", "query_count", "support_count", "cloud_count", "room", "step"]
)

_SMALLEST_PRODUCT = 16  # of each side in `tl.dot`


def launch(function: Any, grid: tuple[int, ...], *arguments: Any, **options: Any) -> None:
    # A fused multiply-add would round a distance otherwise than the CPU does.
    if all(grid):
        function[grid](*arguments, **options, enable_fp_fusion=False)


def padded(size: int, most: int = 2**30) -> int:
    """The side of a block that holds `size` values, or as many as `most` allows."""
    return min(most, max(_SMALLEST_PRODUCT, triton.next_power_of_2(size)))


def launch_on_features(
    function: Any, features: Tensor, neighbours: Tensor, *arguments: Any, **options: Any
) -> None:
    """One program for each block of queries and channels."""
    (queries, count), (supports, channels) = neighbours.shape, features.shape
    block = {"QUERIES": 32, "CHANNELS": padded(channels, 64)}
    grid = triton.cdiv(queries, block["QUERIES"]), triton.cdiv(channels, block["CHANNELS"])
    sizes = queries, supports, count, channels
    launch(function, grid, features, neighbours, *arguments, *sizes, **block, **options)
