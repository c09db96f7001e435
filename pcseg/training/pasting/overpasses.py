"""Roads and paths that climb over level land. In the air they are like long roofs."""

from dataclasses import replace

import numpy as np

from pcseg.training.crop import Crop
from pcseg.training.labels import RoleSets

_LOWEST_DECK = 1  # metres; below this a ramp is filled, and is ground


def with_overpass(crop: Crop, sets: RoleSets, rng: np.random.Generator) -> Crop:
    """An arch on piers, or a span between two embankments."""
    onward, across = crop.turned_plan(rng)
    height, grade = rng.uniform(4, 9), rng.uniform(0.05, 0.16)
    half_width, crown = 1.5 * 6 ** rng.random(), rng.uniform(10, 40)

    def rise_at(along: np.ndarray) -> np.ndarray:
        return height - grade * (np.hypot(along, crown) - crown)

    on_piers = np.sqrt(((height - _LOWEST_DECK) / grade + crown) ** 2 - crown**2)
    half_span = min(on_piers, rng.choice([on_piers, rng.uniform(7, 40)]))
    along = onward + half_span * rng.uniform(0.3, 1)  # so that one end is often in sight
    across = across + rng.normal(0, 0.001) * along**2
    rise, aside = rise_at(along).clip(0), np.abs(across) - half_width
    z, ground = crop.cloud.xyz[:, 2], crop.allowed == sets["ground"]
    road, span = (aside < 0) & (rise > 0), np.abs(along) < half_span
    if (deck := road & span & ground).sum() < 12 or np.ptp(along[deck]) < 4:
        return crop

    land = np.polyval(np.polyfit(along[road & ground], z[road & ground], 1), along)
    if np.std((z - land)[deck]) > 1:
        return crop
    beyond_fill = np.hypot(aside.clip(0), (half_span - np.abs(along)).clip(0) * 2)
    lifts = (rise - beyond_fill * rng.uniform(0.5, 1.2)).clip(0)
    seen_beneath = (aside > -1) & (rng.random(len(z)) < rng.uniform(0, 0.5))
    railing = (aside > -0.4) * (rng.random(len(z)) < rng.random()) * rng.uniform(0, 1.2, len(z))
    deck &= ~seen_beneath
    lifts[deck] = (land - z + rise + railing + rng.normal(0, 0.03, len(z)))[deck]

    ends = road & (np.abs(np.abs(along) - half_span) < 5)
    end_in_sight = (np.hypot(*crop.cloud.xyz[ends, :2].T) < crop.reach).any()
    kind = sets["bridge"] if end_in_sight else sets["bridge"] | sets["building"]
    crop = replace(crop.lifted(lifts), allowed=np.where(deck, kind, crop.allowed))
    return crop[ground | (aside > 0) & ((lifts < 0.5) | (crop.allowed != sets["building"]))]
