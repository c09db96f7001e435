"""What bridges are like."""

from collections.abc import Iterator

import numpy as np

from pcseg.model.roles import TERRAIN
from pcseg.prediction.checks.correction import Correction
from pcseg.prediction.checks.regions import Regions
from pcseg.prediction.checks.walks import walked_to
from pcseg.prediction.checks.windows import count_within, mean_within, widened
from pcseg.prediction.overview import Plan

_ALONG = 24  # pixels


def bridges(plan: Plan) -> Iterator[Correction]:
    """One can walk onto a deck, and it is all of one kind."""
    if not plan.holds("bridge").any():
        return
    yield Correction(_footbridges(plan), ("bridge", "building"), "bridge")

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
    is_rest_doubted = spans.mean(np.where(real, 0, plan.bridge_chance)) > 0.03 * (1 - share)
    is_bridge = (share > 0.3) | (share > 0.03) & beside_water | (share > 0.15) & is_rest_doubted
    yield Correction(spans.pixels_of(is_bridge), ("building",), "bridge")
    yield Correction(spans.pixels_of(~is_bridge), ("bridge",), "building")


def _footbridges(plan: Plan) -> np.ndarray:
    """Too narrow for a house, and all along it the network thinks of a bridge."""
    raised = plan.rests_on("bridge", "building")
    narrow = raised & ~widened(count_within(raised, 4) > 0.85 * 9**2, 5)
    decks = narrow & (count_within(narrow & (plan.bridge_chance > 0.02), _ALONG) > 120)
    decks &= mean_within(plan.bridge_chance, narrow, _ALONG) > 0.1
    decks &= walked_to(plan, raised, plan.rests_on("bridge"), up=1, down=1, steps=_ALONG)
    ramps = walked_to(plan, raised & (plan.bridge_chance > 0), decks, up=1, down=1, steps=_ALONG)
    return widened(decks | ramps, 1)
