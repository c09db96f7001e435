"""Telling the user that a scan is not what the model was trained on."""

from collections.abc import Iterator

from pcseg.core.cloud import Cloud
from pcseg.model.card import Card
from pcseg.scene.fields import usable_values
from pcseg.scene.measures import measure

_FAR = 4  # times beyond what training saw
_FEWEST_POINTS = 1_000  # fewer say nothing of where they come from


def remarks(sample: Cloud, count: int, card: Card) -> Iterator[str]:
    if count < _FEWEST_POINTS or not len(sample):
        return
    if missing := [f.name for f in card.fields if not len(usable_values(sample, f.name))]:
        yield f"it has no {', '.join(missing)}, which the model can use, so labels may be poorer"
    if not (domain := card.domain):
        return
    density, width = measure(sample, count)
    usual = domain.least_density / _FAR <= density <= domain.most_density * _FAR
    if not usual or width < domain.least_width / _FAR:
        yield (
            f"it is {width:,g} m wide with {density:,g} points/m2, far from the model's training "
            f"scans (from {domain.least_width:,g} m wide, with {domain.least_density:,g} to "
            f"{domain.most_density:,g} points/m2), so its labels may be wrong. Check --units, or "
            "fit a model to such scans with `pcseg train`."
        )
