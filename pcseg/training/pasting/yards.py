"""What stands in yards: parked vehicles, and silage under foil."""

import numpy as np

from pcseg.training.crop import Crop
from pcseg.training.labels import RoleSets
from pcseg.training.pasting.bumps import bumps
from pcseg.training.pasting.covers import covered, plot

_LOWEST_CLAMP = 0.3  # metres; its foot passes for ground


def with_yard(crop: Crop, sets: RoleSets, rng: np.random.Generator) -> Crop:
    if rng.random() < 0.35 or crop.density < 1.5:  # too sparse to tell a clamp from a bank
        along, across, inside = plot(crop, rng, 8, 35)
        heights = _vehicles(along, across, rng)
        return covered(crop, inside, heights > 0, heights, 0, sets["other"], sets, rng)
    along, across = crop.turned_plan(rng)
    heights = _clamps(along, across, rng)
    inside = heights > _LOWEST_CLAMP
    no_ground = sets["other"] | sets["building"] | sets["vegetation"]  # sheds and bushes are alike
    crop = crop.lifted(np.where(inside, 0, heights))
    return covered(crop, inside, 1, heights, 0, no_ground, sets, rng)


def _vehicles(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows of cars or of trailers."""
    if rng.random() < 0.8:
        width, length, height, bluntness = 1.9, *rng.uniform([4, 1.4, 4], [5.2, 2, 8])
        bay, row = rng.uniform(2.4, 3.2), rng.uniform(5.5, 12)
    else:
        width, length, height, bluntness = 2.5, rng.uniform(6, 16), rng.uniform(2.5, 4), 40
        bay, row = rng.uniform(3.2, 5), length + rng.uniform(2, 20)
    (bays, aside), (rows, onward) = np.divmod(across, bay), np.divmod(along, row)
    taken = rng.random(97) < rng.uniform(0.2, 0.9)
    from_middle = np.abs(aside / width * 2 - 1), (np.abs(onward - length / 2) - length / 2) / 2 + 1
    fullness = 1 - (np.clip(from_middle, 0, 1) ** bluntness).sum(axis=0)
    parked = (fullness > 0) & taken[(bays + 31 * rows).astype(int) % len(taken)]
    return parked * (0.3 + (height - 0.3) * fullness.clip(0) ** 0.5)


def _clamps(along: np.ndarray, across: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Side by side. They are straighter than a heap, and rounder at the shoulders than a bank."""
    heights, middle = np.zeros(len(along)), -rng.uniform(0, 25)
    for _ in range(rng.integers(1, 6)):
        half_width, half_length = 2 * 4 ** rng.random(), rng.uniform(7, 32)
        height, ramp = rng.uniform(1.2, 2 + half_width / 3.5), rng.uniform(2, 12)
        middle += half_width
        aside = np.abs(across - middle) / half_width
        arch = (1 - aside.clip(0, 1) ** rng.uniform(2, 5)) ** rng.uniform(0.5, 1.3)
        wall = rng.choice([0, 0, rng.uniform(0.3, 0.7)]) * (aside < 1)
        onward = along + rng.normal(0, 6)
        cut_face = rng.choice([ramp, ramp, 0.3])
        ends = np.minimum((half_length - onward) / ramp, (half_length + onward) / cut_face)
        shape = (wall + (1 - wall) * arch) * np.sin(ends.clip(0, 1) * np.pi / 2)
        heights = np.maximum(heights, height * shape)
        middle += half_width + rng.choice([rng.uniform(-1.5, 0.5), rng.uniform(0.5, 8)])
    return heights * (1 + 0.03 * bumps(along, across, 4, rng))
