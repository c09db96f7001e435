"""What buildings are like."""

from collections.abc import Iterator

import numpy as np

from pcseg.model.roles import TERRAIN
from pcseg.prediction.checks.correction import Correction
from pcseg.prediction.checks.hillsides import no_buildings, ragged
from pcseg.prediction.checks.regions import LONGEST_LOOK, Regions
from pcseg.prediction.checks.windows import widened
from pcseg.prediction.overview import Plan
from pcseg.scene.terrain import slide


def buildings(plan: Plan) -> Iterator[Correction]:
    """A building has walls, and a roof that is all of one kind and hides the ground."""
    # Ground that is only a patch may be part of a roof, and is no sign of a hillside.
    terrain = Regions(plan, plan.rests_on(*TERRAIN), step=1.5)
    patches = terrain.pixels_of(terrain.spans.max(axis=1) < LONGEST_LOOK)
    hillsides, mounds, banks = no_buildings(plan, land=plan.rests_on(*TERRAIN) & ~patches)
    yield Correction(widened(banks, 2), ("building", "ground"), "ground", below=plan.lowest + 3)

    roofs, mixed_roofs = _walled_roofs(plan)
    yield Correction(mixed_roofs, ("building",), "building")  # or the ground would spread over it
    eaves = slide(np.minimum, np.where(roofs, plan.lowest, np.inf), 1)
    yield Correction(eaves < np.inf, TERRAIN, "building", above=eaves - 0.5)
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


def _walled_roofs(plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """Unbroken surfaces with walls around them, and those of them that hold some ground."""
    solid = plan.rests_on("building", *TERRAIN)
    surfaces = Regions(plan, solid, step=1)
    borders = surfaces.borders(solid, look=4)
    walls, found = (surfaces.tally(borders, which) for which in (borders.is_wall, borders.found))
    built, area = surfaces.count(plan.rests_on("building")), surfaces.count(solid)
    is_roof = (walls > 0.7 * found) & surfaces.is_seen_around(borders) & (built > 0.15 * area)
    unlike = surfaces.pixels_of(is_roof & (surfaces.mean(plan.ground_chance) > 0.5))
    is_roof &= surfaces.mean(ragged(plan, unlike)) < 0.35  # or else it is a crag
    return surfaces.pixels_of(is_roof), surfaces.pixels_of(is_roof & (built < area))


def _crowns(plan: Plan) -> Correction:
    """Specks of building among leaves, through which the pulses went on."""
    patches = Regions(plan, widened(plan.holds("building"), 1))
    area, leafy = (
        patches.count(plan.holds("building") & m) for m in (True, plan.holds("vegetation"))
    )
    crowns = (leafy > 0.8 * area) & (patches.count(plan.rests_on("building")) < 1.5 + 0.15 * area)
    return Correction(patches.pixels_of(crowns), ("building",), "vegetation")
