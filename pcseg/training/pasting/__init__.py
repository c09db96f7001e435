"""Putting onto crops what the surveys have too little of."""

from collections.abc import Callable

import numpy as np

from pcseg.core.errors import PcsegError
from pcseg.model.config import Pasting
from pcseg.model.roles import Role
from pcseg.training.crop import Crop
from pcseg.training.labels import Allowed, RoleSets
from pcseg.training.pasting.buildings import with_buildings
from pcseg.training.pasting.covers import with_light_roof, with_thicket
from pcseg.training.pasting.earthworks import with_earthworks
from pcseg.training.pasting.halls import with_hall
from pcseg.training.pasting.high_rises import with_high_rises
from pcseg.training.pasting.overpasses import with_overpass
from pcseg.training.pasting.water import with_channel
from pcseg.training.pasting.wires import with_power_line
from pcseg.training.pasting.yards import with_yard

REHEARSED = Pasting(
    earthworks=0.3, halls=0.1, light_roofs=0.1, thickets=0.1, water=0.3, wires=0.4, yards=0.1
)

_NEEDS: dict[str, tuple[Role, ...]] = {
    "buildings": ("building",),
    "halls": ("building",),
    "high_rises": ("building",),
    "light_roofs": ("ground", "building"),
    "overpasses": ("ground", "bridge"),
    "thickets": ("ground", "vegetation"),
    "water": ("ground",),
    "yards": ("ground", "other"),
}


def check_pasting(shares: Pasting, sets: RoleSets) -> None:
    for kind, roles in _NEEDS.items():
        if missing := [role for role in roles if getattr(shares, kind) and not sets[role]]:
            raise PcsegError(
                f"Pasting {kind} needs a class whose role is {missing[0]}. Add one to --config."
            )


def paste(
    crop: Crop,
    shares: Pasting,
    sets: RoleSets,
    as_allowed: Allowed,
    donor: Callable[[], Crop | None],
    rng: np.random.Generator,
) -> Crop:
    """`donor` gives a crop of another place, around a building."""

    def drawn(share: float) -> bool:
        return rng.random() < share and len(crop.cloud) > 0

    if not crop.holds(sets["water"] | sets["bridge"]):  # which would no longer be level
        if drawn(shares.earthworks):
            crop = with_earthworks(crop, sets, rng)
        if drawn(shares.water):
            crop = with_channel(crop, sets, rng)
        elif drawn(shares.overpasses):
            crop = with_overpass(crop, sets, rng)
    if drawn(shares.halls):
        crop = with_hall(crop, sets["building"], rng)
    elif drawn(shares.light_roofs):
        crop = with_light_roof(crop, sets, rng)
    elif drawn(shares.thickets):
        crop = with_thicket(crop, sets, rng)
    elif drawn(shares.yards):
        crop = with_yard(crop, sets, rng)
    elif drawn(shares.buildings) and (buildings := donor()):
        crop = with_buildings(crop, buildings, sets["building"], rng)
    if drawn(shares.high_rises):
        crop = with_high_rises(crop, sets["building"], rng)
    if drawn(shares.wires):
        crop = with_power_line(crop, as_allowed, sets["building"], rng)
    return crop
