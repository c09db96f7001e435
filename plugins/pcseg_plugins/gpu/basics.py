"""The steps that the kernels share. Rows are int64, so that no offset overflows."""

import torch
import triton
import triton.language as tl
from torch import Tensor


def cloud_of(points: Tensor, splits: Tensor) -> Tensor:
    """Rows of no cloud get the number after the last cloud's."""
    rows = torch.arange(len(points), dtype=splits.dtype, device=splits.device)
    return torch.bucketize(rows, splits[1:], right=True)


@triton.jit
def own_block(AXIS: tl.constexpr, SIZE: tl.constexpr) -> tl.tensor:
    return tl.program_id(AXIS).to(tl.int64) * SIZE + tl.arange(0, SIZE)


@triton.jit
def rows_of_cloud(
    splits: tl.tensor, cloud: tl.tensor, cloud_count: tl.tensor, point_count: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """The first row and the one after the last."""
    first = tl.load(splits + cloud, cloud < cloud_count, 0)
    last = tl.load(splits + cloud + 1, cloud < cloud_count, 0)
    last = tl.minimum(tl.maximum(last, 0), point_count)
    return tl.minimum(tl.maximum(first, 0), last), last


@triton.jit
def load_index(
    places: tl.tensor, wanted: tl.tensor, size: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """Indices, and which of them are not padding."""
    indices = tl.load(places, wanted, -1).to(tl.int64)
    return indices, (indices >= 0) & (indices < size)


@triton.jit
def load_points(points: tl.tensor, rows: tl.tensor, wanted: tl.tensor) -> tuple[tl.tensor, ...]:
    xs = points + rows.to(tl.int64) * 3
    return tl.load(xs, wanted, 0.0), tl.load(xs + 1, wanted, 0.0), tl.load(xs + 2, wanted, 0.0)


@triton.jit
def table_block(
    table: tl.tensor, rows: tl.tensor, wanted: tl.tensor, columns: tl.tensor, width: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """The places of some rows and columns of a table, and which of them to touch."""
    places = table + rows[:, None] * width + columns[None, :]
    return places, wanted[:, None] & (columns < width)[None, :]


@triton.jit
def load_rows(
    table: tl.tensor, rows: tl.tensor, wanted: tl.tensor, columns: tl.tensor, width: tl.tensor
) -> tl.tensor:
    places, inside = table_block(table, rows, wanted, columns, width)
    return tl.load(places, inside, 0.0)


@triton.jit
def squared_length(x: tl.tensor, y: tl.tensor, z: tl.tensor) -> tl.tensor:
    return x * x + y * y + z * z


@triton.jit
def linear_influence(squared: tl.tensor, sigma: tl.tensor) -> tl.tensor:
    return tl.maximum(1 - tl.sqrt(squared) / sigma, 0.0)


@triton.jit
def key_of(squared: tl.tensor, rows: tl.tensor) -> tl.tensor:
    """One integer that orders by distance and then by row: such floats order as their bits do."""
    return squared.to(tl.int32, bitcast=True).to(tl.int64) << 32 | rows.to(tl.int64)
