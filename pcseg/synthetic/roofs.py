"""Walls under a roof, and what stands on the roof."""

from pcseg.synthetic.geometry import Rect, Shape
from pcseg.synthetic.site import Site

FLAT = Shape.BOX
FOUNDATION = 25.0  # deep enough to meet the ground on any slope


def raise_walls(site: Site, rect: Rect, top: float, shape: Shape = Shape.BOX) -> None:
    bottom = min(top, site.terrain.under(rect)) - FOUNDATION
    site.add(shape, rect, bottom, top - bottom)


def build(site: Site, rect: Rect, eaves: float, roof: Shape, pitch: float) -> None:
    """One volume, with walls up to the height `eaves`. `pitch` is the roof's rise over its run."""
    raise_walls(site, rect, eaves)
    if roof is FLAT:
        _furnish_flat_roof(site, rect, eaves)
        return
    rise = min(pitch * rect.width / 2, 8)
    site.add(roof, rect.grown(site.uniform(0.05, 0.8)), eaves, rise)
    if min(rect.length, rect.width) < 5:
        return
    if site.chance(0.6):
        chimney = rect.part(site.uniform(-0.6, 0.6), site.uniform(-0.4, 0.4), 0.6, 0.9)
        site.add(Shape.BOX, chimney, eaves, rise + site.uniform(0.1, 1))
    if rise > 2.8 and roof in (Shape.GABLE, Shape.HIP, Shape.MANSARD) and site.chance(0.4):
        _add_dormers(site, rect, eaves + 0.2 * rise)


def _add_dormers(site: Site, rect: Rect, sill: float) -> None:
    row = rect.part(0, site.pick((-0.4, 0, 0.4)), 0.7 * rect.length, 0.5 * rect.width)
    width, cap = site.uniform(1.2, 2.8), site.uniform(0.05, 0.8)
    for bay in row.slices(site.uniform(3.5, 8)):
        dormer = bay.part(0, 0, width, bay.width).crosswise()
        site.add(Shape.BOX, dormer, sill, 1.4)
        site.add(Shape.GABLE, dormer.grown(0.15), sill + 1.4, cap)


def _furnish_flat_roof(site: Site, rect: Rect, deck: float) -> None:
    if min(rect.length, rect.width) < 5 or site.chance(0.15):
        return
    if site.chance(0.55):
        height = site.uniform(0.2, 1.2)
        for parapet in rect.grown(-0.15).sides(0.35):
            site.add(Shape.BOX, parapet, deck, height)
    area, inner = rect.length * rect.width, rect.grown(-0.8)
    for _ in range(int(site.uniform(0, 1.2) * area**0.4)):
        unit = site.somewhere_on(inner, site.uniform(0.7, 3), site.uniform(0.7, 2))
        site.add(Shape.BOX, unit, deck, site.uniform(0.4, 1.8))
    if area > 70 and site.chance(0.4):
        stairwell = site.somewhere_on(inner, site.uniform(2.5, 7), site.uniform(2.5, 4.5))
        site.add(Shape.BOX, stairwell, deck, site.uniform(2, 3.5))
    if area > 400 and site.chance(0.35):
        _partition(site, rect, deck)
    if area > 150 and site.chance(0.25):
        panels = site.somewhere_on(inner, 0.6 * inner.length, 0.6 * inner.width)
        for row in panels.slices(site.uniform(2, 5)):
            site.add(Shape.SHED, row.part(0, 0, 1.5, row.width).crosswise(), deck + 0.15, 0.5)


def _partition(site: Site, rect: Rect, deck: float) -> None:
    """Walls that part a wide roof into bays, which look like gardens but for their height."""
    height, thickness, vaulted = site.uniform(0.5, 3.5), site.uniform(0.3, 1.5), site.chance(0.4)
    for bay in rect.tiles(site.uniform(7, 18), site.uniform(7, 18)):
        for wall in bay.sides(thickness):
            if site.chance(0.5):
                site.add(Shape.BOX, wall, deck, height * site.uniform(0.7, 1.3))
        if vaulted:
            site.add(Shape.DOME, bay, deck, site.uniform(0.3, 1.5))
