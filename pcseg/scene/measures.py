"""How dense and how wide a scan is, judged from a sample of its points."""

from typing import NamedTuple

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.scene.scene import Scene


class Measures(NamedTuple):
    density: float  # points per m2
    width: float  # metres along the longer side, without the farthest strays


def measure(sample: Cloud, count: int) -> Measures:
    """The density is over occupied squares, so that gaps and strays do not dilute it."""
    scene = Scene(sample, grid_size=1 / 128)
    if not len(scene.counts):
        return Measures(0, 0)
    while scene.counts.mean() < 8 and len(scene.counts) > 1 and scene.block_size < 1000:
        scene = Scene(sample, scene.grid_size * 2)
    low, high = np.quantile(sample.xyz[scene.block_of_point >= 0, :2], [0.002, 0.998], axis=0)
    density = scene.counts.mean() / scene.block_size**2 * count / len(sample)
    return Measures(float(f"{density:.3g}"), float(f"{max(high - low):.3g}"))
