"""Ball query on a grid of vertical columns."""

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel, index

_LANES = 16  # neighbours are ranked in whole vectors of this many
_FARTHEST = np.iinfo(np.int64).max


def ball_query(
    queries: np.ndarray,
    supports: np.ndarray,
    query_splits: np.ndarray,
    support_splits: np.ndarray,
    *,
    radius: float,
    count: int,
) -> tuple[np.ndarray]:
    neighbours = np.full((len(queries), count), -1, np.int32)
    for cloud in range(len(query_splits) - 1):
        rows = slice(*query_splits[cloud : cloud + 2])
        first, last = support_splits[cloud : cloud + 2]
        if last > first and rows.stop > rows.start:
            here, there = queries[rows], supports[first:last]
            # A little wider than the radius, so that rounding cannot hide a neighbour.
            grid = _fit_grid(there, radius * 1.001)
            _search(
                here, *_sort_into_columns(here, *grid), there, *_sort_into_columns(there, *grid),
                grid[-1], np.float32(radius) ** 2, first, neighbours[rows],
            )  # fmt: skip
    return (neighbours,)


def _fit_grid(points: np.ndarray, width: float) -> tuple[float, int, int]:
    """The grid wraps round, so its size follows the number of points and not their extent."""
    spans = np.array([np.ptp(points[:, 0]), np.ptp(points[:, 1])], np.float64) / width + 3
    spans = np.minimum(spans, 2 * np.sqrt(len(points)) + 3)
    return width, int(spans[0]), int(spans[1])


@exact_kernel
def _sort_into_columns(
    points: np.ndarray, width: float, nx: int, ny: int
) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort: the points' order, and where each column starts in it."""
    columns = np.empty(len(points), np.uint32)
    starts = np.zeros(nx * ny + 2, np.int32)
    for i in range(len(points)):
        x, y = np.floor(points[i, 0] / width), np.floor(points[i, 1] / width)
        column = (x - nx * np.floor(x / nx)) * ny + y - ny * np.floor(y / ny)
        columns[i] = column if 0 <= column < nx * ny else 0
        starts[columns[i] + 2] += 1
    for column in range(2, len(starts)):
        starts[column] += starts[column - 1]
    order = np.empty(len(points), np.uint32)
    for i in range(len(points)):
        order[starts[columns[i] + 1]] = i
        starts[columns[i] + 1] += 1
    return order, starts[:-1]


@exact_kernel
def _search(
    queries: np.ndarray,
    query_order: np.ndarray,
    query_starts: np.ndarray,
    supports: np.ndarray,
    support_order: np.ndarray,
    support_starts: np.ndarray,
    ny: int,
    squared_radius: np.float32,
    first_support: int,
    neighbours: np.ndarray,
) -> None:
    nx = (len(query_starts) - 1) // ny
    xs, ys = np.empty(len(supports), np.float32), np.empty(len(supports), np.float32)
    zs, distances = np.empty(len(supports), np.float32), np.empty(len(supports), np.float32)
    ids, keys = np.empty(len(supports), np.int64), np.empty(len(supports) + _LANES, np.int64)
    bits = distances.view(np.int32)  # positive floats sort as their bits do
    for cx in range(nx):
        for cy in range(ny):
            begin, end = query_starts[index(cx * ny + cy)], query_starts[index(cx * ny + cy + 1)]
            if begin == end:
                continue
            # The queries of one column share their candidates: the nine columns around it.
            candidates = index(0)
            for x in (cx - 1 if cx else nx - 1, cx, cx + 1 if cx + 1 < nx else 0):
                for y in (cy - 1 if cy else ny - 1, cy, cy + 1 if cy + 1 < ny else 0):
                    column = index(x * ny + y)
                    for slot in range(support_starts[column], support_starts[column + index(1)]):
                        j = support_order[index(slot)]
                        xs[candidates], ys[candidates] = supports[j, 0], supports[j, 1]
                        zs[candidates], ids[candidates] = supports[j, 2], j + first_support
                        candidates += index(1)
            for slot in range(begin, end):
                i = query_order[index(slot)]
                qx, qy, qz = queries[i, 0], queries[i, 1], queries[i, 2]
                for c in range(candidates):
                    dx, dy, dz = xs[c] - qx, ys[c] - qy, zs[c] - qz
                    distances[c] = dx * dx + dy * dy + dz * dz
                hits = index(0)
                for c in range(candidates):
                    keys[hits] = np.int64(bits[c]) << 32 | ids[c]
                    hits += index(distances[c] < squared_radius)
                write_nearest(keys, hits, neighbours, i)


@exact_kernel
def write_nearest(keys: np.ndarray, hits: int, neighbours: np.ndarray, row: int) -> None:
    """Fill a row with the low halves of the smallest of `keys[:hits]`, in order."""
    count = index(neighbours.shape[1])
    if hits > 4 * count:
        _move_smallest_first(keys, np.int64(hits), np.int64(count))
        hits = count
    # Counting the smaller keys takes more steps than sorting, but has no branch to mispredict.
    for pad in range(index(_LANES)):
        keys[hits + pad] = _FARTHEST
    for hit in range(hits):
        key, rank = keys[hit], index(0)
        for vector in range((hits + index(_LANES - 1)) // index(_LANES)):
            for lane in range(index(_LANES)):
                rank += index(keys[vector * index(_LANES) + lane] < key)
        if rank < count:
            neighbours[row, rank] = key & 0xFFFFFFFF


@exact_kernel
def _move_smallest_first(keys: np.ndarray, end: int, count: int) -> None:
    """Quickselect on distinct keys."""
    begin = 0
    while begin < count < end:
        middle = (begin + end) // 2
        pivot, keys[middle], split = keys[middle], keys[end - 1], begin
        for i in range(begin, end - 1):
            key = keys[index(i)]
            keys[index(i)], keys[index(split)] = keys[index(split)], key
            split += key < pivot
        keys[end - 1] = keys[split]
        keys[split] = pivot
        begin, end = (split + 1, end) if split < count else (begin, split)
