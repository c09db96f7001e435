"""The points that the benchmarks of operators and networks work on."""

from pathlib import Path

import numpy as np

from pcseg.io import open_scan


def central_points(path: Path, count: int) -> np.ndarray:
    """The points of a square in the middle of the scan, centred and in the file's order."""
    with open_scan(path) as scan:
        xyz = scan.read().xyz
    xyz = xyz - np.median(xyz, axis=0)
    rows = np.sort(np.argsort(np.abs(xyz[:, :2]).max(axis=1))[:count])
    return xyz[rows].astype(np.float32)
