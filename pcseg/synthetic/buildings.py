"""Kinds of building. Each function fills the plot that it is given."""

from typing import NamedTuple, Self

from pcseg.synthetic.geometry import Rect, Shape
from pcseg.synthetic.roofs import FLAT, build, raise_walls
from pcseg.synthetic.site import Site

STOREY = 2.9


class Style(NamedTuple):
    """The local way of building, which makes a scene's houses resemble each other."""

    roofs: tuple[Shape, ...]
    pitch: float
    storeys: float

    @classmethod
    def draw(cls, site: Site) -> Self:
        usual = site.pick((FLAT, Shape.GABLE, Shape.GABLE, Shape.HIP))
        others = (FLAT, Shape.GABLE, Shape.HIP, Shape.SHED, Shape.PYRAMID, Shape.MANSARD)
        roofs = (usual,) * site.pick((3, 8, 20)) + others
        return cls(roofs, site.uniform(0.25, 1.05), site.uniform(1.5, 5))

    def build(self, site: Site, rect: Rect, eaves: float) -> None:
        roof = site.pick(self.roofs)
        build(site, rect, eaves, roof, self.pitch * site.uniform(0.75, 1.25))


def _found(site: Site, rect: Rect, apron: float) -> float:
    """Claim the ground, level it to `apron` metres around (if any), and give the floor's height."""
    site.mark(site.built, rect)
    floor = site.terrain.under(rect)
    if apron:
        site.terrain.level(rect.grown(apron), floor, bank=site.pick((0.4, 2, 4)))
    return floor


def outbuilding(site: Site, rect: Rect) -> None:
    """A shed or a garage."""
    eaves = _found(site, rect, 0) + site.uniform(2.2, 3)
    build(site, rect, eaves, site.pick((FLAT, Shape.SHED, Shape.GABLE)), site.uniform(0.15, 0.6))


def house(site: Site, rect: Rect, style: Style) -> None:
    # With no apron, a house on a slope is dug in and its roof comes close to the uphill ground.
    floor = _found(site, rect, site.pick((0, site.uniform(0.5, 4))))
    eaves = floor + STOREY * site.pick((1, 1, 1.4, 2, 2, 2.6)) * site.uniform(0.9, 1.15)
    style.build(site, rect, eaves)
    for _ in range(site.pick((0, 1, 1, 2))):
        length, width = rect.width * site.uniform(0.8, 1.4), rect.width * site.uniform(0.55, 0.9)
        wing = rect.part(site.uniform(-0.6, 0.6), site.pick((-0.8, 0.8)), width, length)
        site.mark(site.built, wing)
        style.build(site, wing.crosswise(), site.pick((eaves, eaves, floor + STOREY)))
    if site.chance(0.4):
        garage = rect.part(site.pick((-1.25, 1.25)), site.uniform(-0.4, 0.4), 0.4 * rect.length, 6)
        outbuilding(site, garage.lengthwise())
    if site.chance(0.25):  # a veranda: open below, so slanted pulses find ground under it
        veranda = rect.part(0, 1.2, rect.length * site.uniform(0.4, 1), site.uniform(3, 5))
        site.mark(site.built, veranda)
        site.add(Shape.SHED, veranda, floor + site.uniform(2.2, 2.6), site.uniform(0.1, 0.7))


def town_house(site: Site, rect: Rect, style: Style) -> None:
    floor = _found(site, rect, 0)
    eaves = floor + STOREY * max(1, style.storeys * site.uniform(0.55, 1.35))
    if site.chance(0.4):
        _add_balconies(site, rect.crosswise(), floor, eaves, depth=site.uniform(0.3, 1.2))
    if site.chance(0.3):  # a lower back part
        build(site, rect, floor + max(2.4, (eaves - floor) * site.uniform(0.4, 0.9)), FLAT, 0)
        rect = rect.part(0, 0.3, rect.length, 0.7 * rect.width)
    style.build(site, rect if site.chance(0.7) else rect.crosswise(), eaves)


def apartments(site: Site, rect: Rect, style: Style, storeys: int) -> None:
    floor = _found(site, rect, site.uniform(1, 5))
    eaves = floor + STOREY * storeys
    if storeys < 7 and site.chance(0.5):
        style.build(site, rect, eaves)
    else:
        build(site, rect, eaves, FLAT, 0)
        if site.chance(0.4):
            penthouse = site.somewhere_on(rect, 0.6 * rect.length, 0.7 * rect.width)
            build(site, penthouse, eaves + STOREY * site.pick((1, 1, 3)), FLAT, 0)
    if site.chance(0.6):
        _add_balconies(site, rect, floor, eaves, depth=site.uniform(0.8, 1.8))


def _add_balconies(site: Site, rect: Rect, floor: float, eaves: float, depth: float) -> None:
    for bay in rect.slices(site.uniform(7, 14)):
        slab = bay.part(0, 0, bay.length * site.uniform(0.3, 0.8), bay.width + 2 * depth)
        for storey in range(1, round((eaves - floor) / STOREY)):
            site.add(Shape.BOX, slab, floor + storey * STOREY, 0.3)


def hall(site: Site, rect: Rect) -> None:
    floor = _found(site, rect, site.uniform(2, 8))
    eaves = floor + site.uniform(4, 13)
    roof = site.pick((FLAT, FLAT, FLAT, Shape.GABLE, Shape.GABLE, Shape.BARREL, Shape.SHED))
    if roof is FLAT or site.chance(0.4):
        build(site, rect, eaves, roof, site.uniform(0.08, 0.35))
    else:  # parallel spans; those with shed roofs make a sawtooth
        raise_walls(site, rect, eaves)
        span = site.uniform(5, 18)
        rise = span * site.uniform(0.12, 0.3)
        for bay in site.pick((rect, rect.crosswise())).slices(span):
            site.add(roof, bay.crosswise().grown(0.1), eaves, rise)
    if site.chance(0.6):
        office = rect.part(site.uniform(-0.5, 0.5), 1, 0.4 * rect.length, site.uniform(8, 16))
        site.mark(site.built, office)
        build(site, office, floor + site.uniform(3, 9), FLAT, 0)
    if site.chance(0.3):
        silo = rect.part(1, -1, 0, 0).grown(site.uniform(2, 6))
        _tower(site, silo, floor + site.uniform(7, 22), Shape.CYLINDER, Shape.CONE, 0.2)


def monument(site: Site, rect: Rect) -> None:
    """A temple or a palace: tiers that step up to a vault or a dome, with towers."""
    top = _found(site, rect, site.uniform(2, 8)) + site.uniform(5, 12)
    tier = rect
    for _ in range(site.pick((1, 2, 3))):
        build(site, tier, top, site.pick((FLAT, Shape.HIP, Shape.GABLE)), 0.25)
        tier = tier.part(0, 0, tier.length * site.uniform(0.7, 1), tier.width * 0.65)
        top += site.uniform(3, 8)
    vault, pitch = site.pick((Shape.GABLE, Shape.BARREL, Shape.HIP)), site.uniform(0.5, 1.2)
    transept = rect.part(site.uniform(-0.4, 0.4), 0, tier.width, rect.width).crosswise()
    for nave in (tier, transept):
        build(site, nave, top, vault, pitch)
    if site.chance(0.65):
        drum = transept.part(0, 0, 0, 0).grown(tier.width * site.uniform(0.5, 0.75))
        _tower(site, drum, top + site.uniform(2, 9), Shape.CYLINDER, Shape.DOME, 0.5)
    for along, across in ((-1, -1), (-1, 1), (1, -1), (1, 1))[: site.pick((0, 1, 2, 4))]:
        base = rect.part(0.85 * along, 0.8 * across, 0, 0).grown(site.uniform(2, 4.5))
        cap = site.pick((Shape.PYRAMID, Shape.DOME, Shape.CONE))
        _tower(site, base, top + site.uniform(0, 18), Shape.BOX, cap, site.uniform(0.4, 1.5))


def _tower(site: Site, rect: Rect, top: float, shaft: Shape, cap: Shape, rise: float) -> None:
    raise_walls(site, rect, top, shaft)
    site.add(cap, rect, top, rise * rect.width)
