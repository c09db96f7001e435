"""Runs of rows, given by their starts and their ends. Copying them is far quicker than indexing."""

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel, index


@exact_kernel
def expand_runs(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Every row of every run."""
    total = filled = index(0)
    for run in range(len(starts)):
        total += index(ends[run] - starts[run])
    rows = np.empty(total, np.int64)
    for run in range(len(starts)):
        size = index(ends[run] - starts[run])
        for n in range(size):
            rows[filled + n] = starts[run] + np.int64(n)
        filled += size
    return rows


def take_runs(column: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    taken = np.empty(((ends - starts).sum(), *column.shape[1:]), column.dtype)
    width = column[:1].nbytes
    _copy(
        column.reshape(-1).view(np.uint8),
        starts * width,
        ends * width,
        taken.reshape(-1).view(np.uint8),
    )
    return taken


@exact_kernel
def _copy(source: np.ndarray, starts: np.ndarray, ends: np.ndarray, target: np.ndarray) -> None:
    filled = index(0)
    for run in range(len(starts)):
        start, size = index(starts[run]), index(ends[run] - starts[run])
        for n in range(size):
            target[filled + n] = source[start + n]
        filled += size


@exact_kernel
def without(flags: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """`runs` has a row each of keys, starts and ends. They are cut at the flagged rows."""
    flagged = np.zeros(runs.shape[1], np.int64)
    for run in range(runs.shape[1]):
        count = 0
        for row in range(index(runs[1, run]), index(runs[2, run])):
            count += flags[row] != 0
        flagged[run] = count
    pieces, count = np.empty((3, runs.shape[1] + flagged.sum()), np.int64), 0
    for run in range(runs.shape[1]):
        start, end = runs[1, run], runs[2, run]
        for row in range(start if flagged[run] else end, end + 1):
            if row == end or flags[row]:
                pieces[0, count], pieces[1, count], pieces[2, count] = runs[0, run], start, row
                start, count = row + 1, count + (row > start)
    return pieces[:, :count].copy()
