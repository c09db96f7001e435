"""Wide halls. A network that has seen no such roof takes the middle of one for ground."""

from dataclasses import replace

import numpy as np

from pcseg.training.crop import Crop

_MOST_COVERED = 0.8  # of the points; some ground must stay in sight


def with_hall(crop: Crop, building: np.uint64, rng: np.random.Generator) -> Crop:
    """Lift the pulses over a rectangle onto a roof."""
    cloud, halves = crop.cloud, 6 * 20 ** rng.random() * rng.uniform(0.6, 1.2, 2)
    plan = crop.turned_plan(rng).T - rng.uniform(-0.8, 0.8, 2) * halves
    reach = np.maximum(*np.abs(plan / halves).T)
    covered = reach < min(1, np.quantile(reach, _MOST_COVERED))
    if not covered.any():
        return crop
    xyz, plan = cloud.xyz.copy(), plan[covered]
    eaves = np.quantile(xyz[covered, 2], 0.3) + 2.5 + rng.exponential(6)
    xyz[covered, 2] = (
        eaves + _roof(plan, halves[0], rng) + rng.normal(0, rng.uniform(0.01, 0.05), len(plan))
    )
    total = np.where(covered, np.minimum(cloud.number_of_returns, 1), cloud.number_of_returns)
    raised = replace(cloud, xyz=xyz, number_of_returns=total)
    kept = ~covered | (cloud.return_number <= 1)  # a roof stops each pulse at its first return
    return replace(crop, cloud=raised, allowed=np.where(covered, building, crop.allowed))[kept]


def _roof(plan: np.ndarray, half: float, rng: np.random.Generator) -> np.ndarray:
    """Flat or ridged, and sometimes with walls or rows of equipment."""
    within_bay = plan % rng.uniform(6, 25, 2)
    heights = (half - np.abs(plan[:, 0])) * rng.choice([0, rng.uniform(0, min(0.4, 5 / half))])
    if rng.random() < 0.3:
        heights += (within_bay < rng.uniform(0.3, 1.5)).any(axis=1) * rng.uniform(0.4, 3.5)
    if rng.random() < 0.4:
        heights += (within_bay < rng.uniform(1, 4, 2)).all(axis=1) * rng.uniform(0.3, 2.5)
    return heights
