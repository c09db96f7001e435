"""What buildings and bridges are like."""

from collections.abc import Iterator

import numpy as np

from pcseg.model.roles import TERRAIN
from pcseg.prediction.checks.correction import Correction
from pcseg.prediction.checks.hillsides import hillsides_and_mounds
from pcseg.prediction.checks.regions import LONGEST_LOOK, Regions, widened
from pcseg.prediction.overview import Plan
from pcseg.scene.terrain import slide


def buildings(plan: Plan) -> Iterator[Correction]:
    """A building has walls, and a roof that is all of one kind and hides the ground."""
    roofs = _walled_roofs(plan)
    eaves = slide(np.minimum, np.where(roofs, plan.lowest, np.inf), 1)
    yield Correction(eaves < np.inf, TERRAIN, "building", above=eaves - 0.5)

    # Ground that is only a patch may be part of a roof, and is no sign of a hillside.
    terrain = Regions(plan, plan.rests_on(*TERRAIN), step=1.5)
    patches = terrain.pixels_of(terrain.spans.max(axis=1) < LONGEST_LOOK)
    hillsides, mounds = hillsides_and_mounds(plan, land=plan.rests_on(*TERRAIN) & ~patches)
    yield Correction(mounds & ~roofs, ("building",), "other")
    yield Correction(
        hillsides & ~roofs, ("building",), "ground", below=plan.lowest + plan.pixel_size
    )

    borders = terrain.borders(plan.rests_on("building", *TERRAIN), look=3)
    built = plan.rests_on("building") & ~hillsides & ~mounds
    on_roof = built.ravel()[borders.end] & (borders.drop > -1)
    is_roof = terrain.tally(borders, on_roof) > 0.6 * terrain.tally(borders, borders.found)
    yield Correction(patches & terrain.pixels_of(is_roof), TERRAIN, "building")
    yield _crowns(plan)


def _walled_roofs(plan: Plan) -> np.ndarray:
    """Unbroken surfaces with walls around them, some of which the network takes for building."""
    solid = plan.rests_on("building", *TERRAIN)
    surfaces = Regions(plan, solid, step=1)
    borders = surfaces.borders(solid, look=4)
    walls, found = (surfaces.tally(borders, which) for which in (borders.is_wall, borders.found))
    is_built = surfaces.count(plan.rests_on("building")) > 0.15 * surfaces.count(solid)
    return surfaces.pixels_of((walls > 0.7 * found) & surfaces.is_seen_around(borders) & is_built)


def _crowns(plan: Plan) -> Correction:
    """Specks of building among leaves, through which the pulses went on."""
    patches = Regions(plan, widened(plan.holds("building"), 1))
    area, leafy = (
        patches.count(plan.holds("building") & m) for m in (True, plan.holds("vegetation"))
    )
    crowns = (leafy > 0.8 * area) & (patches.count(plan.rests_on("building")) < 1.5 + 0.15 * area)
    return Correction(patches.pixels_of(crowns), ("building",), "vegetation")


def bridges(plan: Plan) -> Iterator[Correction]:
    """One can walk onto a deck, and it is all of one kind."""
    borders = Regions(plan, plan.rests_on("bridge")).borders(plan.rests_on(*TERRAIN), look=3)
    decks = Regions(plan, plan.holds("bridge"))
    borders = borders._replace(region=decks.labels.ravel()[borders.start])
    found, sides = (decks.tally(borders, n) for n in (borders.found, np.abs(borders.drop) > 0.7))
    area, solid = decks.count(plan.holds("bridge")), decks.count(plan.rests_on("bridge"))
    stranded = (found > 0) & (sides == found) & (solid > area / 2)
    real = plan.holds("bridge") & ~decks.pixels_of(stranded | (area * plan.pixel_size**2 < 25))
    yield Correction(~widened(real, 2), ("bridge",))

    spans = Regions(plan, plan.holds("bridge", "building"))
    share = spans.count(real) / np.maximum(spans.count(spans.labels > 0), 1)
    borders = spans.borders(plan.rests_on(*TERRAIN), look=3)
    beside_water = spans.tally(borders, plan.rests_on("water").ravel()[borders.end]) > 3
    is_bridge = (share > 0.3) | ((share > 0.03) & beside_water)
    yield Correction(spans.pixels_of(is_bridge), ("building",), "bridge")
    yield Correction(spans.pixels_of(~is_bridge), ("bridge",), "building")
