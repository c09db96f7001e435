"""Cut the land into blocks with streets, and give every block a use."""

import math
from collections.abc import Iterator

from pcseg.synthetic import buildings
from pcseg.synthetic.buildings import Style
from pcseg.synthetic.geometry import Rect
from pcseg.synthetic.site import Site


def lay_out(site: Site) -> None:
    style, middle = Style.draw(site), site.size / 2
    uses, block_length, street_width = site.pick(_SETTLEMENTS)
    land = Rect(middle, middle, site.uniform(0, math.tau), 0, 0).grown(0.71 * site.size + 30)
    longest = block_length * site.uniform(0.8, 1.3)
    for block in list(_blocks(site, land, longest, street_width * site.uniform(0.7, 1.3))):
        use = site.pick(uses)
        if use in (_industry, _square, _estate) and _relief(site, block) > 14:
            use = site.pick((_suburb, _old_town))  # large floors need fairly level land
        use(site, block, style)
    if not site.terrain.nearest(site.built, *site.rng.uniform(5, site.size - 5, (2, 200))).any():
        centre = land.part(0, 0, site.size / 2, site.size / 2)
        buildings.house(site, site.somewhere_on(centre, 12, 8), style)


def _blocks(site: Site, land: Rect, longest: float, street_width: float) -> Iterator[Rect]:
    if not site.reaches(land):
        return
    land = land.lengthwise()
    if land.length < longest:
        yield land
        return
    cut, width = site.uniform(-0.3, 0.3), street_width * site.uniform(0.7, 1.3)
    _lay_street(site, land.part(cut, 0, width, land.width).crosswise())
    for side in (-1, 1):
        length = land.length * (1 - side * cut) / 2 - width / 2
        half = land.part(side * (1 - length / land.length), 0, length, land.width)
        skew = site.uniform(-2.5, 2.5) / half.width
        yield from _blocks(site, half.turned(skew), longest, street_width)


def _lay_street(site: Site, street: Rect) -> None:
    pieces = [piece for piece in street.slices(16) if site.reaches(piece)]
    ends = [[site.terrain.under(piece.part(end, 0, 0, 0)) for end in (-1, 1)] for piece in pieces]
    bank = site.uniform(0.5, 4)
    for piece, (start, end) in zip(pieces, ends, strict=True):
        grade = (end - start) / piece.length
        if abs(grade) < 0.3:
            site.terrain.level(piece, (start + end) / 2, bank, grade)
            site.mark(site.paved, piece)
            site.streets.append(piece)
    if street.width > 5 and site.chance(0.25):
        site.tree_rows.append(street.part(0, site.pick((-0.9, 0.9)), street.length, 0))


def _relief(site: Site, block: Rect) -> float:
    heights = [site.terrain.under(side) for side in block.sides(0)]
    return max(heights) - min(heights)


def _enclose(site: Site, plot: Rect, share: float) -> None:
    for side in plot.sides(0):
        if site.chance(share):
            site.pick((site.fences, site.hedges)).append(side)


def _garden_house(site: Site, plot: Rect, style: Style, skew: float) -> None:
    length = min(site.uniform(9, 20), 0.75 * plot.length)
    width = min(site.uniform(6.5, 12), 0.7 * plot.width)
    outline = site.somewhere_on(plot.grown(-1.5), length, width).turned(site.uniform(-skew, skew))
    buildings.house(site, outline.lengthwise(), style)
    if site.chance(0.5):
        shed = site.somewhere_on(plot, site.uniform(2.5, 7), site.uniform(2.2, 4))
        buildings.outbuilding(site, shed)
    _enclose(site, plot, 0.35)


def _countryside(site: Site, block: Rect, style: Style) -> None:
    _enclose(site, block, 0.25)
    if site.chance(0.15):  # an orchard
        site.tree_rows.extend(row.crosswise() for row in block.slices(site.uniform(6, 12)))


def _hamlet(site: Site, block: Rect, style: Style) -> None:
    for plot in filter(site.reaches, block.tiles(site.uniform(24, 40), site.uniform(24, 40))):
        if site.chance(0.1):
            barn = site.somewhere_on(plot, site.uniform(15, 28), site.uniform(8, 15))
            buildings.hall(site, barn)
        elif site.chance(0.6):
            _garden_house(site, plot, style, skew=0.8)


def _suburb(site: Site, block: Rect, style: Style) -> None:
    for plot in filter(site.reaches, block.tiles(site.uniform(13, 23), site.uniform(20, 30))):
        if site.chance(0.9):
            _garden_house(site, plot, style, skew=0.04)


def _old_town(site: Site, block: Rect, style: Style) -> None:
    courtyards, skew = site.uniform(0.08, 0.3), site.pick((0, 0.05, 0.15))
    for row in block.crosswise().slices(site.uniform(9, 16)):
        for plot in filter(site.reaches, row.crosswise().slices(site.uniform(6, 15))):
            if not site.chance(courtyards):
                outline = plot.grown(site.uniform(0.2, 0.7)).turned(site.uniform(-skew, skew))
                buildings.town_house(site, outline, style)
            elif site.chance(0.3):
                buildings.outbuilding(site, site.somewhere_on(plot, 5, 4))


def _terraced_rows(site: Site, block: Rect, style: Style) -> None:
    style = style._replace(roofs=(site.pick(style.roofs),))
    for strip in block.crosswise().slices(site.uniform(20, 30)):
        row = strip.crosswise()
        row = site.somewhere_on(row, row.length - 3, site.uniform(8, 12))
        for homes in filter(site.reaches, row.slices(site.uniform(12, 40))):
            buildings.town_house(site, homes.grown(0.2), style)
        site.fences.extend(
            garden.crosswise().part(0, 0, strip.length, 0) for garden in row.slices(7)
        )


def _estate(site: Site, block: Rect, style: Style) -> None:
    for plot in block.tiles(site.uniform(45, 80), site.uniform(28, 45)):
        plot = plot.lengthwise()
        if site.chance(0.2):
            tower = site.somewhere_on(plot, site.uniform(18, 30), site.uniform(16, 24))
            buildings.apartments(site, tower, style, int(site.uniform(9, 24)))
        elif site.chance(0.85):
            slab = site.somewhere_on(plot, 0.8 * plot.length, site.uniform(10, 17))
            buildings.apartments(site, slab, style, int(site.uniform(3, 9)))
        else:
            site.car_parks.append(plot)


def _industry(site: Site, block: Rect, style: Style) -> None:
    length, width = block.length * site.uniform(0.5, 0.9), block.width * site.uniform(0.5, 0.85)
    buildings.hall(site, site.somewhere_on(block, min(length, 110), width).lengthwise())
    site.mark(site.paved, block.grown(-3))
    site.car_parks.append(site.somewhere_on(block, 0.6 * block.length, block.width))
    _enclose(site, block, 0.5)


def _square(site: Site, block: Rect, style: Style) -> None:
    site.mark(site.paved, block.grown(-4))
    scale = site.uniform(0.65, 0.95)
    buildings.monument(site, block.part(0, 0, scale * block.length, scale * block.width))


# The uses that a block may get, the longest block and the width of a street.
_SETTLEMENTS = (
    ((_countryside, _countryside, _hamlet), 130, 4),
    ((_countryside, _hamlet, _hamlet, _suburb), 90, 5),
    ((_countryside, _hamlet, _suburb, _old_town), 65, 5),
    ((_suburb, _suburb, _suburb, _terraced_rows, _countryside), 90, 8),
    ((*[_old_town] * 7, _square), 55, 4.5),
    ((*[_old_town] * 4, _square, _terraced_rows, _estate), 80, 8),
    ((_estate, _estate, _terraced_rows, _industry, _square), 100, 12),
    ((_industry, _industry, _industry, _estate, _countryside), 125, 10),
    ((_square, _square, _industry, _old_town), 140, 14),
)
