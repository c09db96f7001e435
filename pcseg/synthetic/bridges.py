"""A road that climbs two embankments and crosses the gap between them."""

import math

import numpy as np

from pcseg.synthetic.geometry import Code, Rect, Shape
from pcseg.synthetic.site import Site


def add_bridge(site: Site, rng: np.random.Generator) -> None:
    x, y = rng.uniform(0.25, 0.75, 2) * site.size
    deck = Rect(x, y, rng.uniform(0, math.tau), rng.uniform(12, 60), rng.uniform(3, 20))
    clearance, grade = rng.uniform(3.5, 9), rng.uniform(0.04, 0.1)
    road, length = site.terrain.under(deck) + clearance, clearance / grade
    for end in (-1, 1):
        ramp = deck.part(end * (1 + length / deck.length), 0, length, deck.width)
        site.terrain.level(
            ramp, road - clearance / 2, rng.uniform(0.3, 1.8) * clearance, -end * grade
        )
        site.mark(site.paved, ramp)
    site.mark(site.built, deck)
    site.add(Shape.BOX, deck, road - 1, 1.05, Code.BRIDGE)
    for side in (-1, 1):
        railing = deck.part(0, side, deck.length, rng.uniform(0.05, 0.3))
        site.add(Shape.BOX, railing, road, 1.1, Code.BRIDGE)
