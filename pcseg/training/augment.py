"""Making one piece of a survey look as another place or sensor might have given it."""

from dataclasses import replace

import numpy as np

from pcseg.core.fields import COLOURS
from pcseg.model.config import Config
from pcseg.training.crop import Crop, Relief
from pcseg.training.labels import RoleSets
from pcseg.training.strays import make_strays


def augment(crop: Crop, sets: RoleSets, grid_size: float, rng: np.random.Generator) -> Crop:
    """Lengths are in cells, so they suit any grid."""
    crop = _as_another_sensor_sees_it(_without_some_fields(crop, rng), grid_size, rng)
    if rng.random() < 0.2:  # the edge of a survey
        crop = crop[crop.turned_plan(rng)[0] < crop.reach / 2]
    if rng.random() < 0.15:  # a small tile
        plan = np.abs(crop.turned_plan(rng))
        crop = crop[np.maximum(*plan) < crop.reach * rng.uniform(1, 2.5)]
    xyz = crop.cloud.xyz @ (turn_and_stretch(rng) / grid_size)
    if rng.random() < 0.5 and not crop.holds(sets["water"]):
        xyz[:, 2] += _relief(xyz, rng)
    if rng.random() < 0.18:
        _misalign_strip(xyz, rng)
    if rng.random() < 0.2:
        xyz[:, 2] += rng.standard_normal(len(xyz), np.float32) * rng.uniform(0, 0.11)
    if rng.random() < 0.3 and crop.density * grid_size**2 < 1:  # sparse scanners aim less well
        xyz[:, :2] += rng.standard_normal((len(xyz), 2), np.float32) * rng.uniform(0, 0.35)
    if rng.random() < 0.35 and len(xyz):
        allowed = crop.allowed.copy()
        allowed[make_strays(xyz, crop.reach / grid_size, rng)] = sets["noise"]
        crop = replace(crop, allowed=allowed)
    return crop.moved((xyz + rng.uniform(-8, 8, 3)) * grid_size)  # against the grid


def share_to_keep(config: Config, rng: np.random.Generator) -> float:
    """Thinning spans orders of magnitude; the input dropout of PointNet++ is uniform."""
    thinning = config.thinning ** rng.random() if rng.random() < 0.6 else 1
    return (1 - rng.uniform(0, config.input_dropout)) / thinning


def turn_and_stretch(rng: np.random.Generator) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi)
    cos, sin = np.cos(angle), np.sin(angle)
    scales = np.exp(rng.uniform(-0.15, 0.15) + rng.uniform(-1, 1, 3) * [0.08, 0.08, 0.15])
    return (
        np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) * scales * [rng.choice([-1, 1]), 1, 1]
    )


def _without_some_fields(crop: Crop, rng: np.random.Generator) -> Crop:
    """Some crops lose them all, and the rest each field by chance. The colours go together."""
    if not (fields := crop.cloud.fields):
        return crop
    odds = 1 if rng.random() < 0.15 else 0.1
    colourless = rng.random() < odds
    kept = [n for n in fields if not (colourless if n in COLOURS else rng.random() < odds)]
    return replace(crop, cloud=replace(crop.cloud, fields={name: fields[name] for name in kept}))


def _as_another_sensor_sees_it(crop: Crop, grid_size: float, rng: np.random.Generator) -> Crop:
    """With no return numbers; then sometimes with last echoes only, or as photogrammetry."""
    cloud, kind = crop.cloud, rng.random()
    if kind > (0.5 if crop.density * grid_size**2 < 0.9 else 0.35) or not len(cloud):
        return crop
    plain = replace(crop, cloud=replace(cloud, number_of_returns=0 * cloud.number_of_returns))
    if kind < 0.05:
        return plain[cloud.return_number >= cloud.number_of_returns]
    if kind < 0.12 and (cloud.number_of_returns > 1).any() and crop.density * grid_size**2 > 1.5:
        return _outer_skin(plain, grid_size * rng.uniform(1, 2))
    return plain


def _outer_skin(crop: Crop, pixel_size: float) -> Crop:
    """Cameras see nothing under a crown, and matching smooths what they do see."""
    relief = Relief(crop.cloud.xyz, pixel_size)
    pixels, z = relief.pixels(crop.cloud.xyz), crop.cloud.xyz[:, 2]
    seen = z > relief.top[pixels] - 1.5 * pixel_size
    pixels, z = pixels[seen], z[seen]
    means = np.bincount(pixels, z)[pixels] / np.bincount(pixels)[pixels]
    return crop[seen].lifted(0.4 * (means - z))


def _relief(xyz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A slope and rolling hills, mostly gentle."""
    steepness = rng.random() ** 2 * 0.35
    xy = xyz[:, :2].astype(np.float32)
    relief = xy @ rng.normal(0, steepness * 0.7, 2).astype(np.float32)
    for wavelength in rng.uniform([60, 150], [150, 500]).tolist():
        phase = xy @ rng.normal(0, 4.4 / wavelength, 2).astype(np.float32) + rng.uniform(0, 7)
        relief += np.sin(phase) * (steepness * wavelength / 10)
    return relief


def _misalign_strip(xyz: np.ndarray, rng: np.random.Generator) -> None:
    """Where two flight strips overlap, some of the points lie a little off the others."""
    in_strip = (xyz[:, 0] > rng.uniform(-80, 20)) & (rng.random(len(xyz)) < rng.uniform(0.3, 0.7))
    xyz[in_strip] += [*rng.normal(0, 0.25, 2), rng.uniform(-0.6, 0.6)]
