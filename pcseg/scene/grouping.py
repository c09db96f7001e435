"""Grouping rows by an integer key, in time and memory that do not depend on the keys' range."""

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel, index

NO_KEY = -1

_HASH = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def group(keys: np.ndarray, expected: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and each row's place among them (-1 for `NO_KEY`)."""
    groups = np.empty(len(keys), np.int32)
    bits = max(4, expected.bit_length() + 1)
    while not (found := _number_by_first_sight(keys, bits, groups))[0]:
        bits += 2
    order = np.argsort(found[1])
    _renumber(groups, order)
    return found[1][order], groups


def lattice(xyz: np.ndarray, size: float) -> np.ndarray:
    """The cube of this size that each point lies in, as a row for each axis."""
    # The odd offset keeps points on a lattice of millimetres, or tenths, away from the rounding.
    return np.floor(np.ascontiguousarray(xyz.T) / size + 0.537).astype(np.int64)


def hashed(cubes: np.ndarray) -> np.ndarray:
    """A key for each column, in no useful order."""
    x, y, z = cubes.view(np.uint64) * _HASH[:, None]
    return ((x + y + z) >> 1).view(np.int64)


def first_at_same_place(xyz: np.ndarray) -> np.ndarray:
    """For each point, the first that shares its place to the millimetre."""
    keys, groups = hashed(lattice(xyz, 0.001)), np.empty(len(xyz), np.int32)
    _number_by_first_sight(keys, max(4, len(xyz).bit_length() + 1), groups)
    return np.flatnonzero(np.diff(np.maximum.accumulate(groups), prepend=-1))[groups]


@exact_kernel
def _number_by_first_sight(
    keys: np.ndarray, bits: int, groups: np.ndarray
) -> tuple[bool, np.ndarray]:
    """Gives up, with False, once the hash table is half full."""
    table, distinct = np.full(1 << bits, -1, np.int32), np.empty(1 << (bits - 1), np.int64)
    count, last_key, last_group = 0, NO_KEY, -1
    for row in range(len(keys)):
        key = keys[row]
        if key == NO_KEY:
            groups[row] = -1
            continue
        if key != last_key:
            slot = (index(key) * index(0x9E3779B97F4A7C15)) >> index(64 - bits)
            while table[slot] >= 0 and distinct[index(table[slot])] != key:
                slot = (slot + index(1)) & index(len(table) - 1)
            if table[slot] < 0:
                if count == len(distinct):
                    return False, distinct
                table[slot], distinct[count] = count, key
                count += 1
            last_key, last_group = key, table[slot]
        groups[row] = last_group
    return True, distinct[:count]


@exact_kernel
def _renumber(groups: np.ndarray, order: np.ndarray) -> None:
    ranks = np.empty(len(order), np.int32)
    for rank in range(len(order)):
        ranks[order[rank]] = rank
    for row in range(len(groups)):
        if groups[row] >= 0:
            groups[row] = ranks[index(groups[row])]
