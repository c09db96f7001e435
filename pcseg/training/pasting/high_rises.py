"""High rises. A network that has seen none takes whatever stands that tall for a tree."""

import numpy as np

from pcseg.training.crop import Crop, Relief


def with_high_rises(crop: Crop, building: np.uint64, rng: np.random.Generator) -> Crop:
    """Lift the buildings, or those on one side of a line, with some echoes from the walls."""
    raised = (crop.allowed == building) & (crop.turned_plan(rng)[0] < rng.uniform(0, 60))
    if raised.sum() < 5:
        return crop
    rise, roofs = 8 * 16 ** rng.random(), crop[raised]
    side, angle = max(0.7, 1.8 / crop.density**0.5), rng.uniform(0, 2 * np.pi)
    plan = Relief(roofs.cloud.xyz, side)
    beyond = roofs.cloud.xyz + side * np.array([np.cos(angle), np.sin(angle), 0])
    eaves = np.flatnonzero(np.isinf(plan.top[plan.pixels(beyond)]))  # that face the scanner
    echoes = int(len(eaves) * min(rise / 15, 3) * rng.choice([0, rng.random() ** 2]))
    walls = roofs[rng.choice(eaves, echoes)].lifted(rng.uniform(0, rise, echoes))
    return crop.lifted(rise * raised).joined(walls.cloud, walls.allowed)
