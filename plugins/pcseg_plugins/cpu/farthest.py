"""Exact farthest point sampling that visits only the buckets which a new centre can change."""

from typing import Any

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel, index
from pcseg_plugins.cpu.ranking import ROW_BITS, distance_of, key_of
from pcseg_plugins.cpu.tree import build_tree, distance_to_box, distance_to_point

_BUCKET = 128


def most_centres(points: Any, splits: Any, stride: Any) -> Any:
    """Enough rows for any clouds of this many points in all, since each rounds its share up."""
    return (points + (splits - 1) * (stride - 1)) // stride


def sample(points: np.ndarray, splits: np.ndarray, *, stride: int) -> tuple[np.ndarray, np.ndarray]:
    centres = np.full(most_centres(len(points), len(splits), stride), -1, np.int32)
    centre_splits = np.cumsum([0, *-(-np.diff(splits) // stride)], dtype=np.int32)
    for cloud in np.flatnonzero(np.diff(splits)):
        own = points[splits[cloud] : splits[cloud + 1]]
        chosen = centres[centre_splits[cloud] : centre_splits[cloud + 1]]
        _choose(own, *build_tree(own, _BUCKET), chosen)
        chosen += splits[cloud]
    return centres, centre_splits


@exact_kernel
def _choose(
    points: np.ndarray,
    rows: np.ndarray,
    coordinates: np.ndarray,
    starts: np.ndarray,
    boxes: np.ndarray,
    chosen: np.ndarray,
) -> None:
    leaves = len(starts) - 1
    gaps = np.full(len(points), np.inf, np.float32)  # to the nearest centre, squared
    # Each node's farthest point. The rows are inverted, so that the lowest wins a tie.
    farthest = np.full(2 * leaves, key_of(np.float32(np.inf), ROW_BITS))
    visits = np.ones(2 * leaves + 1, np.int64)
    for centre in range(len(chosen)):
        chosen[centre] = row = ~farthest[1] & ROW_BITS
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        visited, queued = 0, 1
        while visited < queued:
            node = visits[index(visited)]
            visited += 1
            if node < leaves:
                for child in (2 * node, 2 * node + 1):
                    visits[index(queued)] = child
                    reach = distance_of(farthest[index(child)])
                    queued += distance_to_box(boxes, child, x, y, z) < reach
                continue
            best = 0
            for slot in range(index(starts[node - leaves]), index(starts[node - leaves + 1])):
                gaps[slot] = gap = min(gaps[slot], distance_to_point(coordinates, slot, x, y, z))
                best = max(best, key_of(gap, rows[slot] ^ ROW_BITS))
            farthest[node] = best
        for visit in range(queued - 1, -1, -1):
            node = visits[index(visit)]
            if node < leaves:
                farthest[node] = max(farthest[index(2 * node)], farthest[index(2 * node + 1)])
