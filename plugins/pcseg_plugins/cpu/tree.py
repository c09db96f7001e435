"""A balanced k-d tree. Node 1 is the root, and the children of node n are 2n and 2n + 1."""

from typing import NamedTuple

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel, index
from pcseg_plugins.cpu.ranking import ROW_BITS, key_of, move_smallest_first

MAX_DEPTH = 32


class Tree(NamedTuple):
    rows: np.ndarray  # the points' indices, leaf after leaf
    coordinates: np.ndarray  # x, y and z in the same order, each a row
    starts: np.ndarray  # where each leaf starts in that order, then the total
    boxes: np.ndarray  # each node's three lowest coordinates, then its three highest


def build_tree(points: np.ndarray, leaf_size: int) -> Tree:
    leaves = 1 << ((len(points) - 1) // leaf_size).bit_length()
    starts = np.arange(leaves + 1) * len(points) // leaves
    keys, boxes = np.arange(len(points)), np.empty((2 * leaves, 6), np.float32)
    _halve(points, starts, keys, boxes)
    rows = keys & ROW_BITS
    return Tree(rows, np.ascontiguousarray(points.take(rows, axis=0).T), starts, boxes)


@exact_kernel
def distance_to_box(
    boxes: np.ndarray, node: int, x: np.float32, y: np.float32, z: np.float32
) -> np.float32:
    """Squared, and rounded like a point's distance, so that it exceeds none in the box."""
    box = index(node)
    dx = min(max(x, boxes[box, 0]), boxes[box, 3]) - x
    dy = min(max(y, boxes[box, 1]), boxes[box, 4]) - y
    dz = min(max(z, boxes[box, 2]), boxes[box, 5]) - z
    return dx * dx + dy * dy + dz * dz


@exact_kernel
def distance_to_point(
    coordinates: np.ndarray, slot: int, x: np.float32, y: np.float32, z: np.float32
) -> np.float32:
    dx, dy, dz = coordinates[0, slot] - x, coordinates[1, slot] - y, coordinates[2, slot] - z
    return dx * dx + dy * dy + dz * dz


@exact_kernel
def _halve(points: np.ndarray, starts: np.ndarray, keys: np.ndarray, boxes: np.ndarray) -> None:
    """Split every node at the median of its longest side."""
    leaves = span = len(starts) - 1
    for node in range(1, 2 * leaves):
        if node * span == 2 * leaves:
            span //= 2
        leaf = node * span - leaves
        own = keys[starts[leaf] : starts[leaf + span]]
        x0 = y0 = z0 = np.float32(np.inf)
        x1 = y1 = z1 = np.float32(-np.inf)
        for key in own:
            row = index(key & ROW_BITS)
            x, y, z = points[row, 0], points[row, 1], points[row, 2]
            x0, y0, z0 = min(x0, x), min(y0, y), min(z0, z)
            x1, y1, z1 = max(x1, x), max(y1, y), max(z1, z)
        for side, bound in enumerate((x0, y0, z0, x1, y1, z1)):
            boxes[node, side] = bound
        if span > 1:
            axis = 2 if z1 - z0 > max(x1 - x0, y1 - y0) else int(y1 - y0 > x1 - x0)
            low = boxes[node, axis]
            for slot in range(len(own)):
                row = index(own[slot] & ROW_BITS)
                own[slot] = key_of(points[row, index(axis)] - low, row)
            move_smallest_first(own, len(own), starts[leaf + span // 2] - starts[leaf])
