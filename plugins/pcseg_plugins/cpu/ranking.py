"""Ordering points by 64-bit keys: a distance above an index, so that ties go to the lowest."""

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel, index, inlined
from pcseg_plugins.cpu.lanes import LANES, below, count_bits, lowest_bit

FARTHEST = np.iinfo(np.int64).max
ROW_BITS = 0xFFFFFFFF

_GUESSES = 6


@exact_kernel
def key_of(distance: np.float32, row: int) -> np.int64:
    """Floats that are not negative sort as their bits do."""
    return np.int64(np.float32(distance).view(np.int32)) << 32 | np.int64(row)


@exact_kernel
def distance_of(key: np.int64) -> np.float32:
    return np.int32(key >> 32).view(np.float32)


@inlined
def write_nearest(
    distances: np.ndarray,
    rows: np.ndarray,
    size: int,
    limit: np.float32,
    keys: np.ndarray,
    neighbours: np.ndarray,
    query: int,
) -> None:
    """Fill a row of -1 with the nearest of the first `size` rows that are below the limit.

    Infinite distances must follow those, to a whole number of lanes. They are all overwritten.
    `keys` needs room for twice as many.
    """
    count, hits = neighbours.shape[1], 0
    limit = _tightened(distances, size, limit, count)
    for start in range(0, size, LANES):
        bits = below(distances, start, limit)
        while bits:
            place = index(start + lowest_bit(bits))
            keys[index(hits)] = key_of(distances[place], rows[place])
            bits, hits = bits & (bits - 1), hits + 1
    if hits > 4 * count + LANES:  # a crowd of ties, which no limit can part
        move_smallest_first(keys, hits, count)
        hits = count
    for hit in range(index(hits)):
        distances[hit] = distance_of(keys[hit])
    for lane in range(LANES):
        distances[index(hits + lane)] = np.inf
    # Counting the nearer ones takes more steps than sorting, but has no branch to mispredict.
    ranks = 0
    for hit in range(index(hits)):
        rank = _count_below(distances, hits, distances[hit])
        keys[index(hits + rank)], ranks = keys[hit], ranks + rank
    if 2 * ranks == hits * (hits - 1):  # no two are tied
        for place in range(index(min(hits, count))):
            neighbours[query, place] = keys[index(hits) + place] & ROW_BITS
        hits = 0
    for hit in range(index(hits)):
        rank, row = _count_below(distances, hits, distances[hit]), keys[hit] & ROW_BITS
        while rank < count:
            tied = neighbours[query, index(rank)]
            if tied < 0:
                neighbours[query, index(rank)] = row
                break
            neighbours[query, index(rank)], row, rank = min(tied, row), max(tied, row), rank + 1


@inlined
def _count_below(distances: np.ndarray, size: int, limit: np.float32) -> int:
    start = total = 0
    while start < size:
        total += count_bits(below(distances, start, limit))
        start += LANES
    return total


@inlined
def _tightened(distances: np.ndarray, size: int, limit: np.float32, count: int) -> np.float32:
    """A limit that `count` distances still pass, and not many more, found by interpolation."""
    low, too_few, enough = np.float32(0), 0, _count_below(distances, size, limit)
    for _ in range(_GUESSES):
        if enough <= max(LANES, count + count // 2):
            break
        trial = np.float32(low + (limit - low) * (1.25 * count - too_few) / (enough - too_few))
        passed = _count_below(distances, size, trial)
        if passed < count:
            low, too_few = trial, passed
        else:
            limit, enough = trial, passed
    return limit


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
