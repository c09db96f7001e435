"""Rivers, ponds and shores, dry cuttings that only look like them, and bridges over both."""

from dataclasses import replace

import numpy as np

from pcseg.training.crop import Crop, Relief
from pcseg.training.labels import RoleSets
from pcseg.training.pasting.bumps import bumps

_SHALLOWEST_SPAN = 0.4  # metres under a deck, where the bridge begins


def with_channel(crop: Crop, sets: RoleSets, rng: np.random.Generator) -> Crop:
    """The land is cut down to a bed. A bridge is a strip of it that stays."""
    kind = rng.choice(["river", "river", "river", "cutting", "cutting", "pond", "shore"])
    along, straight = crop.turned_plan(rng)
    half = 30 ** rng.random() * 1.3
    across = straight + rng.uniform(0, 10) * np.sin(along / rng.uniform(25, 120))
    inland = np.abs(across) - half  # metres from the bed's edge
    if kind == "pond":
        inland = np.hypot(along * rng.uniform(0.3, 1), across) - 2 - half
    elif kind == "shore":
        inland = across
    inland = inland + rng.uniform(0, 0.12) * min(half, 10) * np.sin(along / rng.uniform(1.5, 6))

    z, ground = crop.cloud.xyz[:, 2], crop.allowed == sets["ground"]
    in_sight = np.abs(along) < 1.5 * crop.reach
    if (beside := ground & in_sight & (np.abs(inland) < 6)).sum() < 10:
        return crop
    relief = Relief(crop.cloud.xyz, 4)
    land = np.where(ground, z, relief.floor[relief.pixels(crop.cloud.xyz)])
    depth, slope = 0.4 + 9 * rng.random() ** 2, 0.3 * 20 ** rng.random() ** 1.5
    bank = np.maximum(inland, 0) * slope
    if rng.random() < 0.3:  # a flood plain or a bar, barely above the water
        plain = rng.uniform(2, 20) * (1 + bumps(along, across, 40, rng)).clip(0, 1)
        marsh = rng.uniform(0.06, 0.4) * (1 + 0.3 * bumps(along, across, 4, rng)).clip(0.3)
        bank = np.minimum(bank, marsh + np.maximum(inland - plain, 0) * slope)
    if kind == "cutting":
        sunk = np.maximum(depth + 1 - bank, 0)
    else:
        level = np.quantile(z[beside], 0.03) - depth
        sunk = np.where(inland < 0, land - level, np.maximum(land - level - bank, 0))

    lifts, allowed = -sunk, crop.allowed.copy()
    kept = ~((sunk > 0.5) & (allowed == sets["building"]))
    if kind != "cutting":
        wet = ground & (inland < 0)
        allowed[wet] = sets["water"] or sets["ground"]
        lifts[wet] += rng.normal(0, 0.003 * 30 ** rng.random(), wet.sum())
        overhangs = (z > land + 2.5) & (inland > -rng.uniform(0, 12))
        spray = wet & (rng.random(len(z)) < rng.choice([0, 0, 0.005]) * rng.random())
        lifts[spray] += rng.uniform(2, 30) + rng.exponential(rng.uniform(0.5, 8), spray.sum())
        allowed[spray] = sets["noise"]
        kept &= (inland >= 0) | overhangs | spray | (wet & _echoes(along, across, rng))
    if kind in ("river", "cutting") and depth > 0.9 and sets["bridge"] and rng.random() < 0.6:
        aside = np.abs(along + across * rng.normal(0, 0.3)) - 1.2 * 10 ** rng.random()
        road = (aside < 0) & (inland < depth / slope + 12)
        if (deck := _deck(across, z, ground & road, rng)) is not None:
            span = road & (sunk > _SHALLOWEST_SPAN)
            railing = span & (aside > -0.4) & (rng.random(len(z)) < rng.random())
            paved = ground & road & (rng.random(len(z)) > rng.uniform(0, 0.5) * (aside > -1) * span)
            lifts[paved] = (deck - z + railing * rng.uniform(0, 1.2, len(z)))[paved]
            allowed[paved & span] = sets["bridge"]
            kept = np.where(road, paved | (ground & kept), kept)
    return replace(crop.lifted(lifts), allowed=allowed)[kept]


def _echoes(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Water mirrors most pulses away, except under the aircraft and where it is ruffled."""
    patches = np.sin(along / rng.uniform(4, 60) + across / rng.uniform(4, 60) + rng.uniform(0, 7))
    share = 0.002 ** (rng.random() ** 2) * np.exp(rng.uniform(0, 3) * (patches - 0.5))
    return rng.random(len(along)) < share


def _deck(
    across: np.ndarray, z: np.ndarray, road: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """The height of a road through these points, unless they are too few or too hilly for one."""
    if road.sum() < 12 or np.ptp(across[road]) < 4:
        return None
    grade, height = np.polyfit(across[road], z[road], 1)
    if abs(grade) > 0.12 or np.std((z - grade * across)[road]) > 0.5:
        return None
    middle, half = (across[road].max() + across[road].min()) / 2, np.ptp(across[road]) / 2
    arch = rng.choice([0, rng.uniform(0, 0.03)]) * half * (1 - ((across - middle) / half) ** 2)
    return height + grade * across + arch + rng.normal(0, rng.uniform(0.01, 0.04), len(z))
