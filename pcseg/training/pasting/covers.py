"""Things that cover open ground: the pulses that reached it are lifted onto them."""

from dataclasses import replace

import numpy as np

from pcseg.training.crop import Crop
from pcseg.training.labels import RoleSets
from pcseg.training.pasting.bumps import bumps


def with_light_roof(crop: Crop, sets: RoleSets, rng: np.random.Generator) -> Crop:
    """Glass or tunnels of foil, which may let pulses through, or the rows of a solar farm."""
    along, across, inside = plot(crop, rng, 5, 70)
    if (draw := rng.random()) < 0.2:
        width = rng.uniform(5, 12)
        onto = across % (width * rng.uniform(1, 2.5)) / width
        arch = np.sqrt(np.maximum(4 * onto * (1 - onto), 0))
        heights = 0.3 + rng.uniform(2, 4) * arch
        returned, passed = onto < 1, float(rng.choice([0, rng.random()]))
        inside &= np.abs(along) < rng.uniform(12, 50)
        kind = sets["building"]
    elif draw < 0.65:
        bay, pitch = rng.uniform(3, 12), rng.uniform(0.15, 0.6)
        heights = rng.uniform(2.2, 6) + np.abs(across % bay - bay / 2) * pitch
        returned, passed = rng.uniform(0.15, 1), rng.uniform(0.2, 1)
        kind = sets["building"]
    else:
        width = rng.uniform(1.8, 5.5)
        onto = across % (width * rng.uniform(1.4, 2.6))
        heights = rng.uniform(0.4, 1.3) + onto * rng.uniform(0.15, 0.65)
        returned, passed = onto < width, rng.uniform(0, 0.1)
        inside &= along % rng.uniform(15, 200) > 1
        kind = sets["other"]
    heights = heights + rng.normal(0, rng.uniform(0, 0.04), len(heights))
    return covered(crop, inside, returned, heights, passed, kind, sets, rng)


def with_thicket(crop: Crop, sets: RoleSets, rng: np.random.Generator) -> Crop:
    """Plants that are as closed as a roof: a crop, scrub, clipped hedges or a tropical canopy."""
    kinds = ["crop", "hedges", "hedges", "canopy", "canopy"]
    kind = rng.choice(
        [*kinds, "scrub", "scrub"] if crop.density > 3 else kinds
    )  # else it is a bank
    along, across, inside = plot(crop, rng, 8, 70 if kind == "crop" else 120)
    count, passed, returned = len(along), rng.choice([0, 0.02, 0.2]) * rng.random(), 1.0
    if kind == "crop":
        height, roughness = rng.uniform(0.5, 2.6), rng.uniform(0.04, 0.2)
        heights = height * (1 + rng.uniform(0, 0.15) * bumps(along, across, 8, rng))
        inside &= across % rng.uniform(10, 300) > 0.6  # tramlines
        returned -= rng.choice([0, 0.15]) * rng.random()  # the rest miss the plants
    elif kind == "scrub":
        fullness = bumps(along, across, rng.uniform(3, 12), rng) - rng.uniform(-0.3, 1)
        inside &= fullness > 0
        lobes = 1 + 0.3 * np.abs(bumps(along, across, rng.uniform(1, 2.5), rng))
        heights = 0.5 * 5 ** rng.random() * fullness.clip(0, 1) ** 0.4 * lobes
        roughness = rng.uniform(0.04, 0.25)
    elif kind == "hedges":
        width, roughness = rng.uniform(0.8, 4.5), rng.uniform(0.08, 0.35)
        onto = np.minimum(along % rng.uniform(15, 60), across % rng.uniform(12, 40)) / width
        inside &= onto < 1
        shoulders = 1 - rng.uniform(0, 0.35) * (2 * onto - 1).clip(-1, 1) ** 4
        heights = rng.uniform(1.2, 5) * shoulders * (1 + 0.08 * bumps(along, across, 5, rng))
    else:
        height, roughness = 6 * 9 ** rng.random(), rng.uniform(0.1, 0.8)
        crowns = np.abs(bumps(along, across, rng.uniform(3, 10), rng)) * rng.uniform(0.6, 3.5)
        heights = height * (1 + 0.12 * bumps(along, across, 25, rng)) + crowns
        inside &= bumps(along, across, 30, rng) > -rng.uniform(0.3, 3)
    depths = rng.exponential(rng.uniform(0, 1) * roughness, count)
    heights = np.maximum(heights + rng.normal(0, roughness, count) - depths, 0.25)
    return covered(crop, inside, returned, heights, passed, sets["vegetation"], sets, rng)


def plot(
    crop: Crop, rng: np.random.Generator, least: float, most: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each point's place in a rectangle that is partly in sight, and whether it is inside."""
    halves = rng.uniform(least, most, (2, 1))
    plan = crop.turned_plan(rng) - rng.uniform(-0.9, 0.9, (2, 1)) * halves
    return plan[0], plan[1], (np.abs(plan) < halves).all(axis=0)


def covered(
    crop: Crop,
    inside: np.ndarray,
    returned: np.ndarray | float,
    heights: np.ndarray,
    passed: float,
    kind: np.uint64,
    sets: RoleSets,
    rng: np.random.Generator,
) -> Crop:
    """A pulse echoes from the cover with the chance `returned`, and goes on with `passed`.

    All else that stood there is cleared, but for buildings.
    """
    ground = inside & (crop.allowed == sets["ground"])
    hit = ground & (rng.random(len(inside)) < returned)
    through = hit & (rng.random(len(inside)) < passed)
    recorded = np.uint8((crop.cloud.number_of_returns > 1).any())
    total = np.where(
        ground, (1 + through.astype(np.uint8)) * recorded, crop.cloud.number_of_returns
    )
    number = np.where(ground, total, crop.cloud.return_number)
    crop = replace(crop, cloud=replace(crop.cloud, return_number=number, number_of_returns=total))
    cover = crop[hit].lifted(heights[hit]).cloud
    cover.return_number[:] = recorded
    kept = ~inside | (crop.allowed == sets["building"]) | (ground & ~hit) | through
    return crop[kept].joined(cover, np.full(len(cover), kind))
