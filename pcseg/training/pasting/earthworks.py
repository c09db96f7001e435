"""Ground that stands above its surroundings as a building does. All that is on it moves with it."""

from dataclasses import replace

import numpy as np

from pcseg.training.crop import Crop, Relief
from pcseg.training.labels import RoleSets
from pcseg.training.pasting.bumps import bumps

_REACH_PER_WORK = 35  # metres


def with_earthworks(crop: Crop, sets: RoleSets, rng: np.random.Generator) -> Crop:
    """High ground is most like a roof where it is bare, and where the scan ends close behind."""
    if rng.random() < 0.35 and ((bare := crop.allowed == sets["ground"]).mean() > 0.4):
        crop = crop[bare]
    if rng.random() < 0.22:
        return _with_quarry(crop, sets, rng)
    count = 1 + rng.integers(1 + int(crop.reach / _REACH_PER_WORK))  # a wide crop has room
    plans = (crop.turned_plan(rng) for _ in range(count))
    lifts = np.array([_earthwork(along, across, rng) for along, across in plans])
    crop = _reshaped(crop, lifts.sum(axis=0), sets)
    if rng.random() < 0.5:
        crop = crop[np.abs(crop.turned_plan(rng)).max(axis=0) < crop.reach + rng.uniform(10, 70)]
    return crop


def _reshaped(crop: Crop, lifts: np.ndarray, sets: RoleSets) -> Crop:
    """A roof that gets bent loses its label, or it would teach that banks are roofs."""
    allowed, roofs = crop.allowed.copy(), np.flatnonzero(crop.allowed == sets["building"])
    if len(roofs):
        places = np.column_stack([crop.cloud.xyz[roofs, :2], lifts[roofs]])
        relief = Relief(places, max(3, 2.5 / crop.density**0.5))
        allowed[roofs[(relief.top - relief.floor)[relief.pixels(places)] > 1.5]] = 0
    return replace(crop.lifted(lifts), allowed=allowed)


def _earthwork(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    kinds = _embankment, _embankment, _terraces, _terraces, _ridge, _platforms, _knoll, _cliff
    if (draw := rng.random()) < 0.33:
        made = _stockpiles if draw < 0.08 else _spoil_bank if draw < 0.22 else _verges
        return made(along, across, rng)
    kind, sign = kinds[rng.integers(len(kinds))], rng.choice([1, 1, 1, -1])
    if kind is _platforms:
        return kind(along, across, rng) * sign
    across = across + rng.uniform(0, 14) * np.sin(along / rng.uniform(20, 90))
    if rng.random() < 0.5:  # rock, not a made slope
        across += rng.uniform(0, 2) * np.sin(along / rng.uniform(2, 8) + np.sin(across / 5))
    heights = kind(along, across, rng)
    if kind in (_embankment, _knoll) and rng.random() < 0.4:  # tipped spoil
        heights += np.minimum(heights, 4) * rng.uniform(0, 0.15) * bumps(along, across, 5, rng)
    return heights * sign


def _embankment(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height = rng.uniform(1.2, 3.5) ** 2 * (1 + 0.5 * np.sin(along / rng.uniform(40, 200)))
    flank = (np.abs(across) - 14 * rng.random() ** 1.5) * 0.45 * 6 ** rng.random() ** 1.5
    return np.clip(height - flank, 0, height) * (1 + np.tanh(across / 10) * rng.normal(0, 0.15))


def _spoil_bank(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As straight and as steep as a row of houses, but its crest is ragged."""
    height = rng.uniform(3, 11) * (1 + 0.15 * bumps(along, 0 * across, 30, rng))
    across = across + rng.normal(0, 0.0007) * along**2 + bumps(along, across, 6, rng) * rng.random()
    slopes = np.where(across > 0, *0.7 * 4 ** rng.random(2))
    heights = np.clip(height - (np.abs(across) - rng.uniform(0, 6)) * slopes, 0, height)
    lumps = bumps(along, across, rng.uniform(2.5, 7), rng) * rng.uniform(0.05, 0.25)
    far_side = np.clip(across * slopes / height, 0, 1) * rng.uniform(0, 0.5) * np.median(height)
    return heights + np.minimum(heights, 4) * lumps + far_side


def _verges(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The low banks and ditches beside roads and railways, which a sparse scan shows as hedges."""
    widths = rng.uniform(2, 9, rng.integers(4, 14))
    levels = np.cumsum(
        widths * rng.uniform(-0.7, 0.7, len(widths)) * (rng.random(len(widths)) < 0.7)
    )
    across = across + rng.normal(0, 0.001) * along**2 + widths.sum() / 2
    return np.interp(across, np.cumsum(widths), (levels - levels[0]).clip(-3, 3))


def _cliff(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A hillside that ends at the face of a quarry."""
    back = np.maximum(-across, 0) * rng.uniform(0, 0.4) + np.maximum(-along, 0) * rng.uniform(
        0, 0.7
    )
    face = np.clip(-across * rng.uniform(1.2, 6), 0, rng.uniform(4, 25))
    return face - np.minimum(back, 60)


def _terraces(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From garden steps to the benches of a quarry. A steep riser is a retaining wall."""
    rise = rng.uniform(1, 3.6) ** 2
    tread, slope = 4 + rise * rng.uniform(0.8, 5), rng.choice([1, 1.5, 3, 30])
    steps = rng.choice([1, 2, 4, 12]) * tread
    level, onward = np.divmod(np.clip(across + steps // 2, 0, steps), tread)
    fading = np.clip(rng.uniform(0.5, 2) + along / rng.uniform(60, 300), 0, 1)
    return (level * rise + np.minimum(onward * slope, rise)) * (fading if steps < 60 else 1)


def _ridge(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    slopes = np.where(across > 0, *rng.uniform(0.1, 0.95, 2))
    flanks = np.minimum(np.hypot(across, rng.uniform(0, 5)), rng.uniform(15, 120))
    return along * rng.uniform(0, 0.35) - flanks * slopes


def _platforms(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Squares and yards on walls, each with a ramp up to it from one side."""
    heights = np.zeros_like(along)
    for _ in range(rng.integers(1, 4)):
        height, length = rng.uniform(1, 7), rng.uniform(5, 40)
        ramp = np.clip(height + (along + length) * rng.uniform(0.05, 0.25), 0, height)
        heights += ramp * (np.abs(across) < rng.uniform(4, 35)) * (along < length)
        along, across = rng.normal(0, 15) - across, along + rng.normal(0, 15)
    return heights


def _knoll(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    distance = np.hypot(along * rng.uniform(0.3, 1), across)
    height, slope = rng.uniform(1.5, 4.5) ** 2, rng.uniform(0.4, 1.5)
    return np.clip(height - (distance - rng.uniform(0, 30)) * slope, 0, height)


def _with_quarry(crop: Crop, sets: RoleSets, rng: np.random.Generator) -> Crop:
    """A pit with benches. Its rim is as sheer as a building's, and it is ground on both sides."""
    rise, tread, benches = rng.uniform(3, 16), rng.uniform(4, 16), rng.integers(1, 5)
    radius, squareness = rng.uniform(5, 35) + benches * tread, rng.uniform(2, 6)
    along, across = crop.turned_plan(rng)
    plan = np.abs([along * rng.uniform(0.6, 1) + radius * rng.uniform(0.4, 1.2), across])
    inward = radius - (plan**squareness).sum(axis=0) ** (1 / squareness)
    inward += rng.uniform(0, 3) * np.sin(along / rng.uniform(4, 15) + np.sin(across / 9))
    level, onward = np.divmod(np.clip(inward, 0, benches * tread), tread)
    crop = _reshaped(crop, -level * rise - np.minimum(onward * rng.uniform(2, 8), rise), sets)
    return crop[plan.max(axis=0) < radius + 8 + rng.exponential(35)]


def _stockpiles(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Heaps, at the slope at which gravel rests."""
    heights = np.zeros_like(along)
    for x, y in rng.normal(0, 18, (rng.integers(1, 6), 2)):
        distance = np.hypot(np.maximum(np.abs(along - x) - rng.exponential(4), 0), across - y)
        heights = np.maximum(heights, rng.uniform(1.5, 13) - distance * rng.uniform(0.5, 0.85))
    return heights
