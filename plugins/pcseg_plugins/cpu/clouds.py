"""Searching a batch one cloud at a time."""

from collections.abc import Callable

import numpy as np


def search_each_cloud(
    search: Callable[[np.ndarray, np.ndarray, int, np.ndarray], None],
    queries: np.ndarray,
    supports: np.ndarray,
    query_splits: np.ndarray,
    support_splits: np.ndarray,
    *,
    count: int,
) -> tuple[np.ndarray]:
    """`search` gets a cloud's queries and supports, its first support's row, and rows to fill."""
    neighbours = np.full((len(queries), count), -1, np.int32)
    for cloud in range(len(query_splits) - 1):
        rows = slice(*query_splits[cloud : cloud + 2])
        first, last = support_splits[cloud : cloud + 2]
        if last > first and rows.stop > rows.start:
            search(queries[rows], supports[first:last], first, neighbours[rows])
    return (neighbours,)
