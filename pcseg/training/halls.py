"""Pasting a wide hall onto a crop. Dense surveys of such roofs are scarce, and a network that has
seen none takes the middle of one for ground."""

from dataclasses import replace

import numpy as np

from pcseg.cloud import Cloud

_MOST_COVERED = 0.8  # of the points; some ground must stay in sight


def with_hall(
    cloud: Cloud, allowed: np.ndarray, building: int, rng: np.random.Generator
) -> tuple[Cloud, np.ndarray]:
    """Lift the pulses over a rectangle onto a roof. The cloud is centred on the crop, in metres."""
    angle, halves = rng.uniform(0, np.pi), rng.uniform(12, 75, 2)
    cos, sin = np.cos(angle), np.sin(angle)
    plan = cloud.xyz[:, :2] @ [[cos, -sin], [sin, cos]] - rng.uniform(-0.9, 0.9, 2) * halves
    reach = np.abs(plan / halves).max(axis=1)
    covered = reach < min(1, np.quantile(reach, _MOST_COVERED))
    if not covered.any():
        return cloud, allowed
    xyz, plan = cloud.xyz.copy(), plan[covered]
    eaves = np.quantile(xyz[covered, 2], 0.3) + 4 + rng.exponential(7)
    xyz[covered, 2] = eaves + _roof(plan, rng) + rng.normal(0, rng.uniform(0.01, 0.05), len(plan))
    total = np.where(covered, np.minimum(cloud.number_of_returns, 1), cloud.number_of_returns)
    raised = replace(cloud, xyz=xyz, number_of_returns=total)
    kept = ~covered | (cloud.return_number <= 1)  # a roof stops each pulse at its first return
    return raised[kept], np.where(covered, np.uint64(1 << building), allowed)[kept]


def _roof(plan: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Flat or gently ridged, and sometimes with walls or rows of equipment."""
    within_bay = plan % rng.uniform(6, 25, 2)
    heights = np.abs(plan[:, 0]) * -rng.choice([0, 0, rng.uniform(0, 0.04)])
    if rng.random() < 0.3:
        heights += (within_bay < rng.uniform(0.3, 1.5)).any(axis=1) * rng.uniform(0.4, 3.5)
    if rng.random() < 0.4:
        heights += (within_bay < rng.uniform(1, 4, 2)).all(axis=1) * rng.uniform(0.3, 2.5)
    return heights
