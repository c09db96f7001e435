"""Telling the user that a scan is not what the model was trained on."""

from collections.abc import Iterator

from pcseg.core.cloud import Cloud
from pcseg.io.crs.axes import Axis
from pcseg.io.faults import Fault
from pcseg.model.card import Card
from pcseg.prediction.sideways import Side, side_of
from pcseg.scene.fields import usable_values
from pcseg.scene.measures import measure

_FAR = 4  # times beyond what training saw
_MEASURED_POINTS = 4_000
_FEWEST_POINTS = 1_000  # fewer say nothing of where they come from


def remarks(sample: Cloud, count: int, card: Card, up: Axis | None) -> Iterator[str]:
    """`up` is the user's word, which the sample already follows."""
    if count < _FEWEST_POINTS or not len(sample):
        return
    if missing := [f.name for f in card.fields if not len(usable_values(sample, f.name))]:
        yield f"it has no {', '.join(missing)}, which the model can use, so labels may be poorer"
    if not (domain := card.domain):
        return
    if not up and card.is_airborne and (side := side_of(sample.xyz)):
        yield _about_the_side(side)
    density, width = measure(sample.sample(_MEASURED_POINTS / len(sample)), count)
    usual = domain.least_density / _FAR <= density <= domain.most_density * _FAR
    if not usual or width < domain.least_width / _FAR:
        yield (
            f"it is {width:,g} m wide with {density:,g} points/m2, far from the model's training "
            f"scans (from {domain.least_width:,g} m wide, with {domain.least_density:,g} to "
            f"{domain.most_density:,g} points/m2), so its labels may be wrong. Check --units, or "
            "fit a model to such scans with `pcseg train`."
        )


def _about_the_side(side: Side) -> str:
    fix = f"Pass --up {side.axis} if {side.axis.upper()} is up, or --up z if it is upright."
    if side.plainly:
        raise Fault(
            f"it seems to lie on its side, with its ground across {side.axis.upper()}. {fix}"
        )
    return f"it stands like a wall, which the model may label wrongly. {fix}"
