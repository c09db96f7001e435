"""Power lines. Their parts are thinner than the beam, so they echo by chance and hide nothing."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.synthetic.geometry import Code

Ground = Callable[[np.ndarray], np.ndarray]  # the height under each row of x and y
_UP = np.array([0, 0, 1.0])


class Strand(NamedTuple):
    start: np.ndarray
    end: np.ndarray
    sag: float = 0
    code: Code = Code.TOWER


def string_line(
    through: np.ndarray, heading: float, reach: float, ground: Ground, rng: np.random.Generator
) -> list[Strand]:
    """A distribution or a transmission line, which runs at least `reach` either way."""
    high_voltage = rng.random() < 0.3
    span = rng.uniform(150, 380) if high_voltage else rng.uniform(22, 70)
    height = rng.uniform(20, 42) if high_voltage else rng.uniform(6, 13)
    forward = np.array([math.cos(heading), math.sin(heading), 0])
    sideways = np.cross(_UP, forward)
    count = math.ceil(reach / span)
    steps = np.arange(-count, count + 2) - rng.random() ** (5 if high_voltage else 2)
    feet = np.r_[through, 0] + steps[:, None] * span * forward
    feet += rng.normal(0, 0.03 * span, (len(feet), 1)) * sideways
    feet[:, 2] = ground(feet)
    arms = _transmission_arms(rng) if high_voltage else _distribution_arms(rng)
    offsets = arms[:, :1] * sideways + (height + arms[:, 1:]) * _UP
    sag = min(span * rng.uniform(0.008, 0.035), height + arms[:, 1].min() - 3.5)
    strands = [
        Strand(start + offset, end + offset, sag * rng.uniform(0.85, 1.15), Code.WIRE)
        for (start, end), offset in product(pairwise(feet), offsets)
    ]
    for foot in feet:
        strands += [Strand(foot + offset[2] * _UP, foot + offset) for offset in offsets]
        if high_voltage:
            strands += _lattice(foot, offsets[:, 2].max(), forward, sideways)
        else:
            strands += [Strand(foot, foot + (height + 0.4) * _UP)]
            strands += _service_drops(foot + 0.8 * height * _UP, ground, rng)
    return strands


def echoes(strands: list[Strand], density: float, rng: np.random.Generator) -> Cloud:
    """Scan lines cross a strand at even steps, and a weak echo is often missed."""
    per_metre = min(density * rng.uniform(0.08, 0.5), rng.uniform(3, 9)) + 0.03
    unevenness, seen = rng.choice([0.1, 0.3, 2]), rng.uniform(0.5, 1)
    parts = []
    for start, end, sag, _ in strands:
        count = per_metre * np.linalg.norm(end - start) * rng.uniform(0.5, 1.3)
        steps = np.arange(rng.random(), count)
        share = ((steps + rng.normal(0, unevenness, len(steps))) / max(count, 1) % 1)[:, None]
        points = start + share * (end - start) - 4 * sag * share * (1 - share) * _UP
        parts.append(points[rng.random(len(points)) < seen])
    codes = np.repeat([strand.code for strand in strands], list(map(len, parts))).astype(np.uint8)
    blur = rng.uniform(0.01, 0.12) * np.array([1, 1, 0.4])
    xyz = np.concatenate(parts) + rng.normal(0, blur, (len(codes), 3))
    number = 1 + (rng.random(len(codes)) < 0.1).astype(np.uint8)
    total = number + (rng.random(len(codes)) < rng.uniform(0.6, 1))
    return Cloud(xyz, number, total, codes, np.zeros(len(codes), bool))


def _distribution_arms(rng: np.random.Generator) -> np.ndarray:
    """Where each wire hangs: how far aside, and how far above the line's height."""
    count = rng.integers(1, 5)
    spread = (np.arange(count) - (count - 1) / 2) * rng.uniform(0.3, 1.1)
    top = np.c_[spread, 0 * spread] if rng.random() < 0.7 else np.c_[0 * spread, spread / 2]
    cables = [(0.2, -drop) for drop in rng.uniform(0.8, 2.5, rng.integers(3))]
    return np.array([*top, *cables])


def _transmission_arms(rng: np.random.Generator) -> np.ndarray:
    gap, tiers = rng.uniform(3, 8), rng.integers(1, 4)
    phases = [
        (side * gap * (place + rng.uniform(0.8, 1.1)), tier * gap)
        for tier, side, place in product(range(tiers), (-1, 1), range(1 + (tiers < 3)))
    ]
    bundle = [(0, 0), (0.4, 0), (0.2, 0.4)][: rng.integers(1, 4)]
    guards = [(side * gap * rng.uniform(0, 1), tiers * gap) for side in (-1, 1)]
    return np.array([*(np.add(*pair) for pair in product(phases, bundle)), *guards])


def _lattice(
    foot: np.ndarray, height: float, forward: np.ndarray, sideways: np.ndarray
) -> Iterator[Strand]:
    corners = np.array([forward + sideways, forward - sideways, -forward - sideways])
    corners = np.vstack([corners, -corners[1], corners[0]])
    rings = [foot + share * height * _UP + corners * height * (0.1 - 0.085 * share**0.7)
             for share in np.linspace(0, 1, 8)]  # fmt: skip
    for (low, high), leg in product(pairwise(rings), range(4)):
        yield from (Strand(low[leg], end) for end in (high[leg], high[leg + 1], low[leg + 1]))


def _service_drops(top: np.ndarray, ground: Ground, rng: np.random.Generator) -> list[Strand]:
    ends = top + rng.normal(0, 14, (rng.choice([0, 0, 1, 2, 3]), 3))
    ends[:, 2] = ground(ends) + rng.uniform(3.5, 7, len(ends))
    return [Strand(top, end, rng.uniform(0.1, 0.6), Code.WIRE) for end in ends]
