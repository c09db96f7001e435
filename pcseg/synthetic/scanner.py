"""Fly over a site and record the echoes."""

import math
from typing import NamedTuple

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.synthetic.geometry import Code, Lobes
from pcseg.synthetic.rays import Hits, Rays
from pcseg.synthetic.site import Site

VEGETATION_TIERS = (0.5, 1.5)
MAX_PULSES = 500_000  # to a strip: bounds the memory that pairs of rays and objects take


class Sensor(NamedTuple):
    range_noise: float
    beam: float  # how close to an edge a pulse splits
    dead_zone: float  # echoes closer than this merge
    max_returns: int
    max_angle: float
    line_ratio: float  # the gap between scan lines over the gap along them
    jitter: float  # in gaps; scan lines dissolve from about 0.3


def scan(site: Site, foliage: Lobes, density: float) -> Cloud:
    sensor = Sensor(
        range_noise=0.01 * 8 ** site.uniform(0, 1) ** 1.5,
        beam=site.uniform(0.04, 0.32),
        dead_zone=site.uniform(0.5, 2.2),
        max_returns=site.pick((3, 4, 5, 5, 7)),
        max_angle=math.radians(site.uniform(6, 30)),
        line_ratio=site.uniform(1, 1.8) ** 2,
        jitter=site.pick((0.03, 0.08, 0.2, 1)),
    )
    count = max(site.pick((1, 2, 2, 3)), math.ceil(density * site.size**2 / MAX_PULSES))
    strips = [_fly_strip(site, foliage, sensor, density / count) for _ in range(count)]
    xyz, number, total, codes = (np.concatenate(field) for field in zip(*strips, strict=True))
    return Cloud(xyz, number, total, codes, np.zeros(len(xyz), bool))


def _fly_strip(
    site: Site, foliage: Lobes, sensor: Sensor, density: float
) -> tuple[np.ndarray, ...]:
    rng, terrain = site.rng, site.terrain
    rays = _aim(site, sensor, density)
    groups = [rays.hit_terrain(terrain), rays.hit_foliage(foliage, rng)]
    groups += [rays.hit_solids(*group, sensor.beam) for group in site.solids().items()]
    echoes = _detect(Hits(*map(np.concatenate, zip(*groups, strict=True))), len(rays.u), sensor)
    echoes = echoes.select(_return_numbers(echoes.ray) <= sensor.max_returns)
    number, total = _return_numbers(echoes.ray), np.bincount(echoes.ray)[echoes.ray]

    z = echoes.z + rng.normal(0, sensor.range_noise, len(number))
    z += (echoes.code == Code.BUILDING) * terrain.nearest(site.sag, *rays.at(echoes.ray, z))
    x, y = rays.at(echoes.ray, z)
    leaves = np.flatnonzero(echoes.code == Code.LOW_VEGETATION)
    height = z[leaves] - terrain.interpolate(terrain.heights, x[leaves], y[leaves])
    echoes.code[leaves] += np.digitize(height, VEGETATION_TIERS)
    inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < site.size)
    fields = (field[inside].astype(np.uint8) for field in (number, total, echoes.code))
    return np.column_stack([x[inside], y[inside], z[inside]]), *fields


def _aim(site: Site, sensor: Sensor, density: float) -> Rays:
    """Scan lines over the landform. From flying height, a scene's pulses are all but parallel."""
    rng, heading = site.rng, site.uniform(0, math.tau)
    forward = np.array([math.cos(heading), math.sin(heading)])
    sideways = np.array([-forward[1], forward[0]])
    lean = sideways * math.tan(sensor.max_angle * site.uniform(0.1, 1))
    spacing, stretch = density**-0.5, math.sqrt(sensor.line_ratio)

    # Pulses that pass through roofs and crowns at the border land outside the scene.
    low, high = np.minimum(-30 * lean, 0) - 2, np.maximum(-30 * lean, 0) + site.size + 2
    radius = (high - low) @ abs(forward) / 2, (high - low) @ abs(sideways) / 2
    lines = np.arange(-radius[0], radius[0], spacing * stretch)[:, None]
    steps = np.arange(-radius[1], radius[1], spacing / stretch)
    wobble = rng.normal(0, sensor.jitter * spacing, (2, len(lines), len(steps)))
    pitching = 0.3 * spacing * np.sin(lines / (spacing * site.uniform(1.5, 6)))
    along = lines + pitching + wobble[0]
    across = steps + spacing * rng.random(lines.shape) + wobble[1]
    x, y = ((low[i] + high[i]) / 2 + along * forward[i] + across * sideways[i] for i in (0, 1))
    wanted = (x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1])
    x, y = x[wanted], y[wanted]
    z = site.terrain.interpolate(site.terrain.landform, x, y)
    return Rays(np.array([x, y, z]), lean, spacing)


def _detect(hits: Hits, ray_count: int, sensor: Sensor) -> Hits:
    """The hits that the receiver sees and tells apart, by pulse and from the top down."""
    end = np.full(ray_count, -np.inf)
    np.maximum.at(end, hits.ray[hits.stops], hits.z[hits.stops])
    hits = hits.select(np.flatnonzero(hits.z >= end[hits.ray]))
    distance = hits.ray * 1e4 - hits.z  # as if the pulses were laid end to end
    order = distance.argsort(kind="stable")
    return hits.select(order[np.diff(distance[order], prepend=-np.inf) > sensor.dead_zone])


def _return_numbers(ray: np.ndarray) -> np.ndarray:
    counts = np.bincount(ray)
    return np.arange(1, len(ray) + 1) - (counts.cumsum() - counts)[ray]
