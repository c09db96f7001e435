"""Labelled airborne scans of invented places, for tests, the demo and training."""

import numpy as np

from pcseg.cloud import Cloud
from pcseg.scene.synthetic.clutter import add_clutter
from pcseg.scene.synthetic.layout import settle
from pcseg.scene.synthetic.scanner import scan
from pcseg.scene.synthetic.site import Site
from pcseg.scene.synthetic.terrain import Terrain
from pcseg.scene.synthetic.vegetation import grow

__all__ = ["generate_scene"]


def generate_scene(seed: int, *, size: float = 120.0, density: float = 10.0) -> Cloud:
    """Scan a square of `size` metres, starting at (0, 0), with `density` pulses per m2.

    The seed and the size decide the place, so another density is another survey of it.
    Codes are ASPRS: 1 other, 2 ground, 3 to 5 vegetation by height, 6 building.
    """
    rng = np.random.default_rng(seed)
    site = Site(rng, Terrain(rng, size))
    settle(site)
    add_clutter(site)
    return scan(site, grow(site), density)
