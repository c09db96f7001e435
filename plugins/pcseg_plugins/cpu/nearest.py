"""The k nearest neighbours, from a k-d tree."""

import numpy as np

from pcseg_plugins.cpu.clouds import search_each_cloud
from pcseg_plugins.cpu.jit import exact_kernel, index
from pcseg_plugins.cpu.ranking import FARTHEST, ROW_BITS, key_of
from pcseg_plugins.cpu.tree import MAX_DEPTH, build_tree, distance_to_box, distance_to_point

_LEAF = 16


def nearest_neighbours(*clouds: np.ndarray, count: int) -> tuple[np.ndarray]:
    def search(queries: np.ndarray, supports: np.ndarray, first: int, found: np.ndarray) -> None:
        _search(queries, *build_tree(supports, _LEAF), first, found)

    return search_each_cloud(search, *clouds, count=count)


@exact_kernel
def _search(
    queries: np.ndarray,
    rows: np.ndarray,
    coordinates: np.ndarray,
    starts: np.ndarray,
    boxes: np.ndarray,
    first_support: int,
    neighbours: np.ndarray,
) -> None:
    leaves, last = len(starts) - 1, min(neighbours.shape[1], len(rows)) - 1
    best, pending = np.empty(last + 1, np.int64), np.empty(MAX_DEPTH + 1, np.int64)
    for i in range(len(queries)):
        x, y, z = queries[i, 0], queries[i, 1], queries[i, 2]
        best[:], pending[0], depth = FARTHEST, 1, 1
        while depth:
            depth -= 1
            if pending[index(depth)] >> 32 > best[index(last)] >> 32:
                continue
            node = pending[index(depth)] & ROW_BITS
            while node < leaves:
                left = key_of(distance_to_box(boxes, 2 * node, x, y, z), 2 * node)
                right = key_of(distance_to_box(boxes, 2 * node + 1, x, y, z), 2 * node + 1)
                node, pending[index(depth)] = min(left, right) & ROW_BITS, max(left, right)
                depth += 1
            for slot in range(index(starts[node - leaves]), index(starts[node - leaves + 1])):
                key = key_of(distance_to_point(coordinates, slot, x, y, z), rows[slot])
                if key < best[index(last)]:
                    rank = last
                    while rank and key < best[index(rank - 1)]:
                        best[index(rank)] = best[index(rank - 1)]
                        rank -= 1
                    best[index(rank)] = key
        for rank in range(last + 1):
            neighbours[i, rank] = (best[rank] & ROW_BITS) + first_support
