"""Ball query on a grid of vertical columns."""

import numpy as np

from pcseg_plugins.cpu.clouds import search_each_cloud
from pcseg_plugins.cpu.jit import exact_kernel, index
from pcseg_plugins.cpu.lanes import LANES
from pcseg_plugins.cpu.ranking import write_nearest


def ball_query(*clouds: np.ndarray, radius: float, count: int) -> tuple[np.ndarray]:
    def search(queries: np.ndarray, supports: np.ndarray, first: int, found: np.ndarray) -> None:
        # A little wider than the radius, so that rounding cannot hide a neighbour.
        grid = _fit_grid(supports, radius * 1.001)
        _search(
            queries, *_sort_into_columns(queries, *grid),
            supports, *_sort_into_columns(supports, *grid),
            grid[-1], np.float32(radius) ** 2, first, found,
        )  # fmt: skip

    return search_each_cloud(search, *clouds, count=count)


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
    room = len(supports) + LANES
    xs, ys = np.zeros(room, np.float32), np.zeros(room, np.float32)
    zs, distances = np.zeros(room, np.float32), np.empty(room, np.float32)
    ids, keys = np.empty(room, np.int32), np.empty(2 * room, np.int64)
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
            for lane in range(index(LANES)):
                xs[candidates + lane] = np.inf
            size = (np.int64(candidates) + LANES - 1) // LANES * LANES
            for slot in range(begin, end):
                i = query_order[index(slot)]
                qx, qy, qz = queries[i, 0], queries[i, 1], queries[i, 2]
                for c in range(index(size)):
                    dx, dy, dz = xs[c] - qx, ys[c] - qy, zs[c] - qz
                    distances[c] = dx * dx + dy * dy + dz * dz
                write_nearest(distances, ids, size, squared_radius, keys, neighbours, i)
