"""Things that are neither ground, plant nor building: vehicles, fences, poles, odds and ends."""

import math

from pcseg.synthetic.geometry import Code, Rect, Shape
from pcseg.synthetic.site import Site


def add_clutter(site: Site) -> None:
    traffic = site.uniform(0.03, 0.4)
    for street in site.streets:
        for bay in street.slices(5.5):
            if site.chance(traffic):
                _vehicle(site, site.somewhere_on(bay, bay.length, 2))
        if site.chance(0.3):
            _pole(site, street.part(0, site.pick((-1, 1)), 0, 0))
    for car_park in site.car_parks:
        _park_cars(site, car_park)
    for line in site.fences:
        _fence(site, line)
    count = 20 + site.size**2 * site.uniform(0.0003, 0.003)
    for x, y in zip(*site.scatter(count, ~site.built), strict=True):
        spot = Rect(float(x), float(y), site.uniform(0, math.tau), 0, 0)
        site.pick((_vehicle, _pole, _oddment, _oddment, _oddment))(site, spot)


def _stand(site: Site, shape: Shape, rect: Rect, bottom: float, top: float) -> None:
    """Add an object between two heights above the ground, unless a building is in the way."""
    cell = site.terrain.cell_of(rect)
    if not site.built[cell]:
        site.add(shape, rect, site.terrain.heights[cell] + bottom, top - bottom, Code.OTHER)


def _vehicle(site: Site, spot: Rect) -> None:
    if site.chance(0.05):
        trailer = spot.part(0, 0, site.uniform(5, 12), 2.5)
        _stand(site, Shape.BOX, trailer, 0.7, site.uniform(2.7, 4))
        _stand(site, Shape.BOX, trailer.part(1 + 2.4 / trailer.length, 0, 2, 2.3), 0.4, 2.7)
        return
    body = spot.part(0, 0, site.uniform(3.7, 5.3), site.uniform(1.65, 1.95))
    bonnet = site.uniform(0.8, 1.15)
    cabin = body.part(-0.2, 0, body.length * site.uniform(0.55, 0.8), body.width - 0.25)
    _stand(site, Shape.BOX, body, 0.25, bonnet)
    _stand(site, Shape.BARREL, cabin.crosswise(), bonnet - 0.1, bonnet * site.uniform(1.5, 1.85))


def _park_cars(site: Site, car_park: Rect) -> None:
    occupied = site.uniform(0.1, 0.8)
    for row in car_park.slices(site.uniform(9, 16)):
        for bay in row.crosswise().slices(2.7):
            if site.chance(occupied):
                _vehicle(site, bay.crosswise())


def _fence(site: Site, line: Rect) -> None:
    thickness, height = site.pick((0.03, 0.06, 0.2, 0.4)), site.uniform(0.8, 2.1)
    for panel in line.part(0, 0, line.length, thickness).slices(4):
        _stand(site, Shape.BOX, panel, -1, height)


def _pole(site: Site, spot: Rect) -> None:
    height = site.uniform(3, 11)
    _stand(site, Shape.BOX, spot.grown(0.09), 0, height)
    _stand(site, Shape.BOX, spot.part(0, 0, 0.3, site.uniform(0.5, 2.2)), height - 0.2, height)


def _oddment(site: Site, spot: Rect) -> None:
    """A bin, a woodpile, a bale, a table."""
    rect = spot.part(0, 0, site.uniform(0.6, 3), site.uniform(0.5, 1.6))
    _stand(site, site.pick((Shape.BOX, Shape.BARREL)), rect, -0.2, site.uniform(0.5, 1.6))
