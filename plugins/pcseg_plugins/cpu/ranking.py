"""Ordering points by 64-bit keys: a distance above an index, so that ties go to the lowest."""

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel, index

LANES = 16  # keys are ranked in whole vectors of this many
FARTHEST = np.iinfo(np.int64).max
ROW_BITS = 0xFFFFFFFF


@exact_kernel
def key_of(distance: np.float32, row: int) -> np.int64:
    """Floats that are not negative sort as their bits do."""
    return np.int64(np.float32(distance).view(np.int32)) << 32 | np.int64(row)


@exact_kernel
def distance_of(key: np.int64) -> np.float32:
    return np.int32(key >> 32).view(np.float32)


@exact_kernel
def write_nearest(keys: np.ndarray, hits: int, neighbours: np.ndarray, row: int) -> None:
    """Fill a row with the low halves of the smallest of `keys[:hits]`, in order."""
    count = index(neighbours.shape[1])
    if hits > 4 * count:
        move_smallest_first(keys, np.int64(hits), np.int64(count))
        hits = count
    # Counting the smaller keys takes more steps than sorting, but has no branch to mispredict.
    for pad in range(index(LANES)):
        keys[hits + pad] = FARTHEST
    for hit in range(hits):
        key, rank = keys[hit], index(0)
        for vector in range((hits + index(LANES - 1)) // index(LANES)):
            for lane in range(index(LANES)):
                rank += index(keys[vector * index(LANES) + lane] < key)
        if rank < count:
            neighbours[row, rank] = key & ROW_BITS


@exact_kernel
def move_smallest_first(keys: np.ndarray, end: int, count: int) -> None:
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
