"""Making one piece of a survey look as another place or sensor might have given it."""

from dataclasses import replace

import numpy as np

from pcseg.cloud import Cloud
from pcseg.training.config import Config


def augment(
    cloud: Cloud, allowed: np.ndarray, grid_size: float, rng: np.random.Generator
) -> tuple[Cloud, np.ndarray]:
    """The cloud is centred on the crop. Lengths are in cells, so they suit any grid."""
    xyz = cloud.xyz @ (turn_and_stretch(rng) / grid_size)
    if rng.random() < 0.5:
        xyz[:, 2] += _relief(xyz, rng)
    if rng.random() < 0.15:
        _misalign_strip(xyz, rng)
    if rng.random() < 0.25:
        xyz[:, 2] += rng.standard_normal(len(xyz), np.float32) * rng.uniform(0, 0.16)
    if rng.random() < 0.25:
        strays = rng.integers(len(xyz), size=rng.integers(1, 2 + min(len(xyz) // 1000, 40)))
        xyz[strays, 2] += rng.choice([-1, -1, 1]) * (4 + rng.exponential(30, len(strays)))
        allowed = allowed.copy()
        allowed[strays] = 0
    # Moves the crop against the grid.
    cloud = replace(cloud, xyz=(xyz + rng.uniform(-8, 8, 3)) * grid_size)
    if rng.random() < 0.35:
        cloud = replace(cloud, number_of_returns=np.zeros_like(cloud.number_of_returns))
    return cloud, allowed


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
    """Where two flight strips overlap, half of the points lie a little off the others."""
    in_strip = (xyz[:, 0] > rng.uniform(-60, 20)) & (rng.random(len(xyz)) < 0.5)
    xyz[in_strip] += rng.normal(0, [0.3, 0.3, 0.12])
