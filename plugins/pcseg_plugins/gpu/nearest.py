"""The k nearest neighbours, from a sweep over the query's cloud that stores no distances."""

import triton
import triton.language as tl
from torch import Tensor

from pcseg_plugins.gpu.basics import cloud_of, rows_of_cloud
from pcseg_plugins.gpu.launching import kernel, launch
from pcseg_plugins.gpu.ranking import (
    keep_nearest,
    own_queries,
    ranking_blocks,
    vacant_ranks,
    write_in_order,
)

_CHUNK = 128  # few chunks hold a nearer point, so long ones save reductions


def nearest_neighbours(
    queries: Tensor,
    supports: Tensor,
    query_splits: Tensor,
    support_splits: Tensor,
    neighbours: Tensor,
    *,
    count: int,
) -> None:
    blocks = ranking_blocks(count, _CHUNK)
    launch(
        _sweep, (triton.cdiv(len(queries), blocks["QUERIES"]),),
        queries, cloud_of(queries, query_splits), supports, support_splits, neighbours,
        len(queries), len(supports), len(support_splits) - 1, count, **blocks,
    )  # fmt: skip


@kernel
def _sweep(
    queries: tl.tensor, clouds: tl.tensor, supports: tl.tensor, splits: tl.tensor,
    neighbours: tl.tensor, query_count: tl.tensor, support_count: tl.tensor,
    cloud_count: tl.tensor, count: tl.tensor,
    QUERIES: tl.constexpr, RANKS: tl.constexpr, CHUNK: tl.constexpr,
) -> None:  # fmt: skip
    rows, live, query, cloud = own_queries(queries, clouds, query_count, cloud_count, QUERIES)
    first, last = rows_of_cloud(splits, cloud, cloud_count, support_count)
    best = vacant_ranks(QUERIES, RANKS)
    for done in range(0, tl.max(last - first, 0), CHUNK):
        found = first[:, None] + done + tl.arange(0, CHUNK)[None, :]
        best = keep_nearest(best, query, supports, found, found < last[:, None], float("inf"))
    write_in_order(best, neighbours, rows, live, count)
