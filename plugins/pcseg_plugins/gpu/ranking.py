"""Keeping the nearest candidates of a block of queries in registers, as unordered keys."""

import triton
import triton.language as tl

from pcseg_plugins.gpu.basics import key_of, load_points, own_block, squared_length

_VACANT = tl.constexpr(0x7F800000 << 32)  # the key of an infinite distance
_NOTHING = tl.constexpr(2**63 - 1)

_KEYS = 256  # that a program holds of the best, and as many of the candidates


def ranking_blocks(count: int, chunk: int) -> dict[str, int]:
    """Candidates come `chunk` at a time. A program is one warp, whose reductions are cheap."""
    ranks = triton.next_power_of_2(count)
    queries = max(1, _KEYS // max(ranks, chunk))
    return {"QUERIES": queries, "RANKS": ranks, "CHUNK": chunk, "num_warps": 1}


@triton.jit
def own_queries(
    queries: tl.tensor,
    clouds: tl.tensor,
    query_count: tl.tensor,
    cloud_count: tl.tensor,
    QUERIES: tl.constexpr,
) -> tuple[tl.tensor, ...]:
    """This program's rows, which of them exist, their points and their clouds."""
    rows = own_block(0, QUERIES)
    live = rows < query_count
    return rows, live, load_points(queries, rows, live), tl.load(clouds + rows, live, cloud_count)


@triton.jit
def vacant_ranks(QUERIES: tl.constexpr, RANKS: tl.constexpr) -> tl.tensor:
    """No two are equal, so exactly one is always the worst."""
    return tl.full((QUERIES, RANKS), _VACANT, tl.int64) + tl.arange(0, RANKS)[None, :]


@triton.jit
def keep_nearest(
    best: tl.tensor,
    query: tl.tuple,
    supports: tl.tensor,
    candidates: tl.tensor,
    eligible: tl.tensor,
    squared_radius: tl.tensor,
) -> tl.tensor:
    """The nearest candidate replaces the worst key, until no query gains by it."""
    x, y, z = load_points(supports, candidates, eligible)
    squared = squared_length(x - query[0][:, None], y - query[1][:, None], z - query[2][:, None])
    keys = tl.where(eligible & (squared < squared_radius), key_of(squared, candidates), _NOTHING)
    nearest, worst = tl.min(keys, 1), tl.max(best, 1)
    while tl.max((nearest < worst).to(tl.int32), 0) > 0:
        best = tl.where(best == worst[:, None], tl.minimum(nearest, worst)[:, None], best)
        keys = tl.where(keys == nearest[:, None], _NOTHING, keys)
        nearest, worst = tl.min(keys, 1), tl.max(best, 1)
    return best


@triton.jit
def write_in_order(
    best: tl.tensor, neighbours: tl.tensor, rows: tl.tensor, live: tl.tensor, count: tl.tensor
) -> None:
    for rank in range(count):
        nearest = tl.min(best, 1)
        found = tl.where(nearest < _VACANT, nearest.to(tl.int32), -1)
        tl.store(neighbours + rows * count + rank, found, live)
        best = tl.where(best == nearest[:, None], _NOTHING, best)
