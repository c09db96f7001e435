"""What wires and their towers are like."""

from collections.abc import Iterator

import numpy as np

from pcseg.prediction.checks.correction import Correction
from pcseg.prediction.checks.regions import Regions
from pcseg.prediction.checks.windows import widened
from pcseg.prediction.overview import Plan
from pcseg.scene.terrain import slide
from pcseg_plugins.cpu.jit import exact_kernel

_REACH = 12  # pixels along the line, each way
_HEADINGS = 32
_CLEARANCE = 1  # metres above all else nearby
_GRADES = np.arange(-8, 9) * 0.06
_OFF_THE_LINE = 0.4  # metres, up or down
# Pixels of wire on the line.
_FEWEST_CLEAR = 6
_FEWEST_HIDDEN = 10  # among leaves it must be longer
_MOST_ACROSS = 0.35  # and thin, as a share of those
_BEYOND_CHANCE = 11
_OVER_CHANCE = 3.5  # times


def wires(plan: Plan) -> Iterator[Correction]:
    """A wire is long and straight, and a tower among leaves carries wires."""
    lines = _on_a_line(plan)
    # Only the highest wire of a pixel is seen, and where the air is free, others may hang near.
    is_free = ~widened(plan.rest_top > plan.lowest + 2, 1)
    strays = ~(widened(lines, 1) | (widened(lines, 4) & is_free))
    yield Correction(strays & is_free & plan.rests_on("water"), ("wire",), "noise")  # mist, echoes
    yield Correction(strays, ("wire",))

    towers = Regions(plan, widened(plan.holds("tower"), 2))
    area, leafy = (towers.count(plan.holds("tower") & m) for m in (True, plan.holds("vegetation")))
    trees = (towers.count(lines) == 0) & (leafy > 0.5 * area)
    yield Correction(towers.pixels_of(trees), ("tower",))

    # A lattice's arms are as thin as the wires that end at them.
    is_lattice = towers.pixels_of((area * plan.pixel_size**2 > 25) & ~trees)
    yield Correction(is_lattice & widened(plan.holds("tower"), 1), ("wire",), "tower")


def _on_a_line(plan: Plan) -> np.ndarray:
    wire = plan.holds("wire")
    if not wire.any():
        return wire
    is_clear = plan.wire_top > slide(np.maximum, plan.rest_top, 1) + _CLEARANCE
    places = np.argwhere(wire) + _REACH + 1
    tops, clear_tops = (
        np.pad(np.where(mask, plan.wire_top, np.nan), _REACH + 1, constant_values=np.nan)
        for mask in (wire, is_clear)
    )
    rises = _GRADES * plan.pixel_size
    found, clear = (_count(places, tops, others, rises) for others in (tops, clear_tops))
    across = np.roll(found, _HEADINGS // 2, axis=1)
    is_hidden_line = (found >= _FEWEST_HIDDEN) & (across <= _MOST_ACROSS * found)
    is_hidden_line &= ~widened(plan.holds("building"), 1)[wire, None]  # a ridge or a parapet
    # In mist or a bare crown, chance puts some on a line, but then as many on any other.
    by_chance = np.median(found, axis=1, keepdims=True)
    stands_out = found >= np.minimum(_OVER_CHANCE * by_chance, _BEYOND_CHANCE)
    wire[wire] = (stands_out & ((clear >= _FEWEST_CLEAR) | is_hidden_line)).any(axis=1)
    return wire


@exact_kernel
def _count(
    places: np.ndarray, tops: np.ndarray, others: np.ndarray, rises: np.ndarray
) -> np.ndarray:
    """For each place and heading, the steps that meet one of the others, at the best rise."""
    counts, met = np.zeros((len(places), _HEADINGS), np.int32), np.zeros(len(rises), np.int32)
    for heading in range(_HEADINGS):
        dx, dy = np.cos(np.pi * heading / _HEADINGS), np.sin(np.pi * heading / _HEADINGS)
        stride = 1 / max(abs(dx), abs(dy))
        for n in range(len(places)):
            x, y = places[n, 0], places[n, 1]
            met[:] = 0
            for step in range(-_REACH, _REACH + 1):
                along = step * stride
                for nudge in 0.25, 0.75:  # the wire need not pass through the pixel's middle
                    other = others[int(x + along * dx + nudge), int(y + along * dy + nudge)]
                    if not np.isnan(other):
                        for k in range(len(rises)):
                            met[k] += abs(other - tops[x, y] - rises[k] * along) < _OFF_THE_LINE
                        break
            for count in met:
                counts[n, heading] = max(counts[n, heading], count)
    return counts
