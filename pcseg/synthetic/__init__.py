"""Labelled airborne scans of invented places, for tests, the demo and training."""

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.synthetic import power_lines
from pcseg.synthetic.bridges import add_bridge
from pcseg.synthetic.clutter import add_clutter
from pcseg.synthetic.landform import Terrain
from pcseg.synthetic.layout import lay_out
from pcseg.synthetic.scanner import scan
from pcseg.synthetic.site import Site
from pcseg.synthetic.vegetation import grow

__all__ = ["generate_scene"]


def generate_scene(
    seed: int,
    *,
    size: float = 120.0,
    density: float = 10.0,
    bridge: bool = False,
    power_line: bool = False,
) -> Cloud:
    """Scan a square of `size` metres, starting at (0, 0), with `density` pulses per m2.

    The seed and the size decide the place, so another density is another survey of it.
    Codes are ASPRS: 1 other, 2 ground, 3 to 5 vegetation by height, 6 building, 14 wire, 15 tower
    and 17 bridge.
    """
    rng = np.random.default_rng(seed)
    site, [aside] = Site(rng, Terrain(rng, size)), rng.spawn(1)
    lay_out(site)
    if bridge:
        add_bridge(site, aside)
    add_clutter(site)
    cloud = scan(site, grow(site), density)
    return Cloud.concatenate([cloud, _power_line(site, density, aside)]) if power_line else cloud


def _power_line(site: Site, density: float, rng: np.random.Generator) -> Cloud:
    """Along a street, if there is one."""

    def ground(places: np.ndarray) -> np.ndarray:
        return site.terrain.nearest(site.terrain.heights, *places.T[:2])

    x, y, heading = site.size / 2, site.size / 2, 0.0
    if site.streets:
        street = min(site.streets, key=lambda street: np.hypot(street.x - x, street.y - y))
        x, y, heading, *_ = street.part(0, 0.8, 0, 0)
    line = power_lines.string_line(np.array([x, y]), heading, site.size, ground, rng)
    cloud = power_lines.echoes(line, density, rng)
    plan = cloud.xyz.T[:2]
    inside = (plan.min(axis=0) >= 0) & (plan.max(axis=0) < site.size)
    covered = site.terrain.nearest(site.built, *plan) | (cloud.xyz[:, 2] < ground(cloud.xyz))
    return cloud[inside & ~covered]
