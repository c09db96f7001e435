"""Exact farthest point sampling that visits only the buckets which a new centre can change.

One program samples one cloud. The box and the farthest point of each bucket stay in registers.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from pcseg_plugins.gpu.basics import key_of, load_points, rows_of_cloud, squared_length
from pcseg_plugins.gpu.launching import kernel, launch
from pcseg_plugins.gpu.z_order import z_order

_BUCKETS = 512
_CHUNK = 256  # points of a bucket at a time
_LAST_ROW = tl.constexpr(2**31 - 1)  # inverts the rows in keys, so that the lowest wins a tie


def farthest_point_sample(
    points: Tensor, splits: Tensor, centres: Tensor, centre_splits: Tensor, *, stride: int
) -> None:
    centres.fill_(-1)
    centre_splits.zero_()
    if len(points):
        torch.cumsum((splits.diff() + stride - 1) // stride, 0, out=centre_splits[1:])
        order, gaps = z_order(points, splits), points.new_full([len(points)], torch.inf)
        launch(
            _sample, (len(splits) - 1,),
            points, points[order], order, gaps, splits, centres, centre_splits,
            len(points), len(splits) - 1, len(centres), _BUCKETS, _CHUNK,
        )  # fmt: skip


@triton.jit
def _extent(
    coordinates: tl.tensor, begins: tl.tensor, size: tl.tensor, last: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    """Of each bucket along one axis. An empty bucket is infinitely far from everything."""
    low = tl.full(begins.shape, float("inf"), tl.float32)
    high = -low
    for member in range(size):
        inside = begins + member < last
        value = tl.load(coordinates + (begins + member).to(tl.int64) * 3, inside, 0.0)
        low = tl.where(inside, tl.minimum(low, value), low)
        high = tl.where(inside, tl.maximum(high, value), high)
    return low, high


@triton.jit
def _outside(value: tl.tensor, extent: tl.tuple) -> tl.tensor:
    return tl.maximum(tl.maximum(extent[0] - value, value - extent[1]), 0.0)


@triton.jit
def _visit(
    centre: tl.tuple, ordered: tl.tensor, order: tl.tensor, gaps: tl.tensor,
    begin: tl.tensor, end: tl.tensor, CHUNK: tl.constexpr,
) -> tl.tensor:  # fmt: skip
    """Bring a bucket's gaps up to date, and give the key of its farthest point."""
    keys = tl.zeros((CHUNK,), tl.int64)
    for start in range(begin, end, CHUNK):
        slots = start + tl.arange(0, CHUNK)
        inside = slots < end
        x, y, z = load_points(ordered, slots, inside)
        squared = squared_length(x - centre[0], y - centre[1], z - centre[2])
        gap = tl.load(gaps + slots, inside, 0.0)
        gap = tl.where(squared < gap, squared, gap)
        tl.store(gaps + slots, gap, inside)
        keys = tl.maximum(keys, key_of(gap, tl.load(order + slots, inside, _LAST_ROW) ^ _LAST_ROW))
    tl.debug_barrier()  # another thread may be the next to read these gaps
    return tl.max(keys, 0)


@kernel
def _sample(
    points: tl.tensor, ordered: tl.tensor, order: tl.tensor, gaps: tl.tensor, splits: tl.tensor,
    centres: tl.tensor, centre_splits: tl.tensor,
    point_count: tl.tensor, cloud_count: tl.tensor, room: tl.tensor,
    BUCKETS: tl.constexpr, CHUNK: tl.constexpr,
) -> None:  # fmt: skip
    first, last = rows_of_cloud(splits, tl.program_id(0), cloud_count, point_count)
    first_slot, last_slot = rows_of_cloud(centre_splits, tl.program_id(0), cloud_count, room)
    size = tl.maximum(tl.cdiv(last - first, BUCKETS), tl.minimum(last - first, CHUNK))
    begins = first + tl.arange(0, BUCKETS) * size
    xs = _extent(ordered, begins, size, last)
    ys = _extent(ordered + 1, begins, size, last)
    zs = _extent(ordered + 2, begins, size, last)
    unreached = tl.where(begins < last, float("inf"), 0.0)
    farthest, row = key_of(unreached, tl.zeros_like(begins)), first
    for slot in range(first_slot, last_slot):
        tl.store(centres + slot, row)
        x, y, z = load_points(points, row, row < point_count)
        # Rounding keeps order, so no point of a bucket comes out nearer than its box.
        to_box = squared_length(_outside(x, xs), _outside(y, ys), _outside(z, zs))
        widest_gap = (farthest >> 32).to(tl.int32).to(tl.float32, bitcast=True)
        pending = tl.where(to_box < widest_gap, begins, last)
        begin = tl.min(pending, 0)
        while begin < last:
            end = tl.minimum(begin + size, last)
            key = _visit((x, y, z), ordered, order, gaps, begin, end, CHUNK)
            farthest = tl.where(begins == begin, key, farthest)
            pending = tl.where(begins == begin, last, pending)
            begin = tl.min(pending, 0)
        row = tl.max(farthest, 0).to(tl.int32) ^ _LAST_ROW
