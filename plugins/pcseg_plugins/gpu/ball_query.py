"""Ball query on a grid of vertical columns, hashed into a table.

The table's size follows the number of points, so the host never needs to know their extent.
Columns that adjoin along y have adjoining buckets: a query reads three runs of three buckets.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from pcseg_plugins.gpu.basics import cloud_of, load_points, own_block, rows_of_cloud
from pcseg_plugins.gpu.launching import kernel, launch
from pcseg_plugins.gpu.ranking import (
    keep_nearest,
    own_queries,
    ranking_blocks,
    vacant_ranks,
    write_in_order,
)

_FEWEST_BUCKETS = 64  # enough to keep a query's runs apart
_POINTS = 256
_CHUNK = 32


def ball_query(
    queries: Tensor,
    supports: Tensor,
    query_splits: Tensor,
    support_splits: Tensor,
    neighbours: Tensor,
    *,
    radius: float,
    count: int,
) -> None:
    room = max(_FEWEST_BUCKETS, triton.next_power_of_2(len(supports)))
    step = int(room * 0.618) | 1  # between columns along x; the golden ratio spreads them evenly
    # Columns are a little wider than the radius, so that rounding cannot hide a neighbour.
    grid = 1 / (radius * 1.001), step, room
    buckets = torch.empty(len(supports), dtype=torch.int32, device=supports.device)
    launch(
        _hash, (triton.cdiv(len(supports), _POINTS),),
        supports, cloud_of(supports, support_splits), buckets, len(supports), *grid, _POINTS,
    )  # fmt: skip
    buckets, order = buckets.sort()
    starts = torch.searchsorted(buckets, torch.arange(room, out=buckets.new_empty(room)))
    blocks = ranking_blocks(count, _CHUNK)
    launch(
        _search, (triton.cdiv(len(queries), blocks["QUERIES"]),),
        queries, cloud_of(queries, query_splits), supports, support_splits, order, starts,
        neighbours, len(queries), len(supports), len(support_splits) - 1, radius, count, *grid,
        **blocks,
    )  # fmt: skip


@triton.jit
def _column(coordinate: tl.tensor, scale: tl.tensor) -> tl.tensor:
    """In float64, which tells columns apart at any distance from the origin."""
    column = tl.floor(coordinate.to(tl.float64) * scale)
    return tl.where(tl.abs(column) < 1e18, column, 0).to(tl.int64)


@triton.jit
def _bucket(point: tl.tuple, cloud: tl.tensor, scale: tl.tensor, step: tl.tensor) -> tl.tensor:
    """The clouds all lie around the origin, so each is moved aside."""
    return (_column(point[0], scale) + cloud * 7919) * step + _column(point[1], scale)


@kernel
def _hash(
    points: tl.tensor, clouds: tl.tensor, buckets: tl.tensor, point_count: tl.tensor,
    scale: tl.tensor, step: tl.tensor, room: tl.tensor, POINTS: tl.constexpr,
) -> None:  # fmt: skip
    rows = own_block(0, POINTS)
    live = rows < point_count
    bucket = _bucket(load_points(points, rows, live), tl.load(clouds + rows, live, 0), scale, step)
    tl.store(buckets + rows, (bucket & (room - 1)).to(tl.int32), live)


@kernel
def _search(
    queries: tl.tensor, clouds: tl.tensor, supports: tl.tensor, splits: tl.tensor,
    order: tl.tensor, starts: tl.tensor, neighbours: tl.tensor,
    query_count: tl.tensor, support_count: tl.tensor, cloud_count: tl.tensor,
    radius: tl.tensor, count: tl.tensor, scale: tl.tensor, step: tl.tensor, room: tl.tensor,
    QUERIES: tl.constexpr, RANKS: tl.constexpr, CHUNK: tl.constexpr,
) -> None:  # fmt: skip
    rows, live, query, cloud = own_queries(queries, clouds, query_count, cloud_count, QUERIES)
    first, last = rows_of_cloud(splits, cloud, cloud_count, support_count)
    home, reach = _bucket(query, cloud, scale, step), tl.full((), radius, tl.float32)
    best = vacant_ranks(QUERIES, RANKS)
    for run in range(3):
        # A run that passes the end of the table goes on at its start.
        low = (home + (run - 1) * step - 1) & (room - 1)
        begin = tl.load(starts + low)
        end = tl.load(starts + ((low + 3) & (room - 1))) + (low + 3) // room * support_count
        length = tl.where(first < last, end - begin, 0).to(tl.int32)
        for done in range(0, tl.max(length, 0), CHUNK):
            ahead = done + tl.arange(0, CHUNK)[None, :]
            slots = begin[:, None] + ahead
            slots = tl.where(slots < support_count, slots, slots - support_count)
            found = tl.load(order + slots, ahead < length[:, None], -1)
            own = (found >= first[:, None]) & (found < last[:, None])
            best = keep_nearest(best, query, supports, found, own, reach * reach)
    write_in_order(best, neighbours, rows, live, count)
