"""Made-up noise of the kinds that are left to the network. Lengths are in cells."""

import numpy as np

from pcseg.training.crop import Relief


def make_strays(xyz: np.ndarray, reach: float, rng: np.random.Generator) -> np.ndarray:
    """Move some points under the ground or into the air, and give their rows."""
    kind = (_scattered, _scattered, _clumps)[rng.integers(3)]
    return kind(xyz, Relief(xyz, 8), reach, rng.random() < 0.6, rng)


def _scattered(
    xyz: np.ndarray, relief: Relief, reach: float, low: bool, rng: np.random.Generator
) -> np.ndarray:
    """Multipath, birds or haze: a few points, or up to one in a hundred."""
    distances = np.hypot(*(xyz[:, :2] - rng.uniform(-reach, reach, 2)).T)
    near = np.flatnonzero(distances < rng.choice([2 * reach, 2 * reach, rng.uniform(4, 20)]))
    count = max(2 ** rng.uniform(0, 5.5), 0.01 * len(near) * rng.random() ** 3)
    rows = rng.permutation(near)[: int(count)]
    pixels, spread = relief.pixels(xyz[rows]), rng.exponential(rng.uniform(0.5, 30), len(rows))
    if low:
        depths = (rng.exponential(6) + spread) * rng.choice([0.15, 1, 1])
        xyz[rows, 2] = relief.floor[pixels] - 1.2 - depths
    else:
        xyz[rows, 2] = relief.top[pixels] + 8 + rng.exponential(30) + spread
    return rows


def _clumps(
    xyz: np.ndarray, relief: Relief, reach: float, low: bool, rng: np.random.Generator
) -> np.ndarray:
    """False matches, steam or a wisp of cloud. Their points are taken from all over."""
    taken = [np.empty(0, np.int64)]
    for _ in range(rng.integers(1, 5)):
        size = 0.3 * (8 if low else 30) ** rng.random() * rng.uniform(0.5, 1.5, 3)
        count = min(int(rng.uniform(5, 80) * max(1, size[0])), len(xyz) // 40)
        centre = np.append(rng.uniform(-reach, reach, 2), 0)
        [pixel], clearance = relief.pixels(centre[None]), 1.5 + 2.5 * size[2]
        below, above = relief.floor[pixel] - clearance, relief.top[pixel] + 4 + clearance
        centre[2] = below - rng.exponential(8) if low else above + rng.exponential(25)
        if np.isfinite(centre[2]):
            taken.append(rng.integers(len(xyz), size=count))
            xyz[taken[-1]] = centre + rng.normal(0, size, (count, 3))
    return np.concatenate(taken)
