"""Plants, as clusters of leafy lobes."""

import math

import numpy as np

from pcseg.synthetic.geometry import Lobes, Rect
from pcseg.synthetic.site import Site

Places = tuple[np.ndarray, np.ndarray]


def grow(site: Site) -> Lobes:
    terrain, area = site.terrain, (site.size + 8) ** 2
    soil = ~(site.built | site.paved)

    def stand(scale: float, cover: float, spacing: float) -> Places:
        return site.scatter(area / spacing**2, soil * terrain.patches(scale, cover))

    plants = [_hedges(site)]
    for _ in range(2):  # two kinds of lone tree, and two of wood
        count = 15 + area * site.uniform(0.01, 0.06) ** 2
        plants.append(_trees(site, site.scatter(count, ~site.built), site.uniform(4, 18)))
        if site.chance(0.45):
            height = site.uniform(6, 28)
            wood = stand(80, site.uniform(0.1, 0.6), spacing=2 + height * site.uniform(0.15, 0.3))
            plants.append(_trees(site, wood, height))
    avenues = _along(site, site.tree_rows, site.uniform(5, 12))
    plants.append(_trees(site, avenues, site.uniform(4, 14)))
    plants.append(_shrubs(site, site.scatter(area * site.uniform(0.002, 0.015), soil), 2))
    if site.chance(0.6):
        scrub = stand(35, site.uniform(0.05, 0.5), spacing=site.uniform(1.6, 3.5))
        plants.append(_shrubs(site, scrub, site.uniform(0.7, 2.5)))
    if site.chance(0.7):
        plants.append(_herbs(site, stand(25, site.uniform(0.05, 0.4), spacing=1.1)))
    return Lobes(*np.concatenate(plants, axis=1))


def _lobes(*fields: np.ndarray | float) -> np.ndarray:
    """A table with a row for each field of `Lobes`."""
    return np.stack([field.ravel() for field in np.broadcast_arrays(*fields)])


def _along(site: Site, lines: list[Rect], spacing: float) -> Places:
    spots = [spot[:2] for line in lines for spot in line.slices(spacing)]
    x, y = np.reshape(spots, (-1, 2)).T
    free = ~site.terrain.nearest(site.built, x, y)
    return x[free], y[free]


def _ground(site: Site, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return site.terrain.nearest(site.terrain.heights, x, y)


def _trees(site: Site, places: Places, typical_height: float) -> np.ndarray:
    """Trees of one species. Rows are trees and columns are their boughs."""
    rng, (x, y) = site.rng, (values[:, None] for values in places)
    species = site.pick(("broadleaf",) * 11 + ("conifer",) * 6 + ("palm",))
    height = typical_height * rng.uniform(0.55, 1.25, x.shape)
    spread = (0.8 + height * site.uniform(0.17, 0.36)) * rng.uniform(0.75, 1.25, x.shape)
    boughs = (len(x), 42)
    rank = (np.arange(boughs[1]) + rng.random(boughs)) / boughs[1]  # 0 at the top
    bearing, lumps = rng.uniform(0, math.tau, boughs), rng.uniform(0.65, 1.35, boughs)
    if species == "broadleaf":
        reach = spread * np.sin(2.4 * rank**0.7) * rng.uniform(0.4, 1, boughs)
        level = height * (0.9 - site.uniform(0.4, 0.7) * rank**1.3)
        radius = 0.28 * spread * lumps
        half_height = radius * site.uniform(0.7, 1.1)
    elif species == "conifer":
        reach = 0.5 * spread * rank * rng.uniform(0.4, 1, boughs)
        level = height * (0.97 - site.uniform(0.5, 0.85) * rank)
        radius = spread * (0.07 + 0.23 * rank) * lumps
        half_height = 0.06 * height * lumps
    else:  # six drooping fronds of seven lobes each
        bearing = bearing[:, :1] + np.arange(boughs[1]) % 6 * math.tau / 6
        reach = np.minimum(spread, 3.2) * rank
        level = height - 0.2 * lumps * reach**2
        radius, half_height = 0.6 * lumps, 0.4 * lumps
    ground = _ground(site, x, y)
    leafiness = site.uniform(0, 1)  # from bare in winter to dense and evergreen
    free_path = 3.5 * 0.1**leafiness * rng.lognormal(rng.normal(0, 0.3, x.shape), 0.5, boughs)
    x_bough, y_bough = x + reach * np.cos(bearing), y + reach * np.sin(bearing)
    opacity = 0.12 + 0.55 * leafiness**2
    crowns = _lobes(x_bough, y_bough, ground + level, radius, half_height, free_path, opacity)
    trunks = _lobes(x, y, ground + 0.3 * height, 0.1 + height / 90, 0.6 * height, 0.3, 0.7)
    return np.hstack([crowns, trunks])


def _shrubs(site: Site, places: Places, typical_height: float) -> np.ndarray:
    rng, stems = site.rng, (len(places[0]), 3)
    height = typical_height * rng.lognormal(-0.2, 0.45, (stems[0], 1))
    x, y = (values[:, None] + (0.2 + 0.3 * height) * rng.normal(size=stems) for values in places)
    top = height * rng.uniform(0.6, 1, stems)
    radius = (0.3 + 0.35 * top) * rng.uniform(0.7, 1.3, stems)
    z = _ground(site, x, y) + 0.4 * top
    return _lobes(x, y, z, radius, 0.6 * top, site.uniform(0.15, 0.9), site.uniform(0.3, 0.8))


def _hedges(site: Site) -> np.ndarray:
    rows = [np.empty((len(Lobes._fields), 0))]
    for kind in range(3):
        radius, height = site.uniform(0.5, 1.1), site.uniform(0.9, 3)
        x, y = _along(site, site.hedges[kind::3], 0.9 * radius)
        ragged = site.rng.normal(1, site.uniform(0.02, 0.18), (2, len(x))).clip(0.5)
        z, half_height = _ground(site, x, y) + 0.55 * height, 0.45 * height * ragged[0]
        rows.append(_lobes(x, y, z, radius * ragged[1], half_height, site.uniform(0.1, 0.4), 0.7))
    return np.hstack(rows)


def _herbs(site: Site, places: Places) -> np.ndarray:
    """Long grass, ferns and crops."""
    x, y = places
    height = site.uniform(0.25, 0.8) * site.rng.uniform(0.6, 1.3, len(x))
    radius = site.rng.uniform(0.4, 1.1, len(x))
    z = _ground(site, x, y) + 0.4 * height
    return _lobes(x, y, z, radius, 0.6 * height, site.uniform(0.15, 0.6), 0.7)
