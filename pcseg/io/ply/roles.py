"""Which vertex property means what, under the names that common programs use."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from pcseg.core.cloud import NO_CODE, Cloud
from pcseg.core.fields import plain_name
from pcseg.io.crs.axes import AXES
from pcseg.io.faults import Fault
from pcseg.io.source import whole_numbers

_NAMES = {
    "x": ("x",),
    "y": ("y",),
    "z": ("z",),
    "codes": ("classification", "class", "label"),
    "return_number": ("returnnumber", "returnnum"),
    "number_of_returns": ("numberofreturns", "numreturns"),
    "withheld": ("withheld", "withheldflag"),
}
_OTHER_MEASUREMENTS = {"red", "green", "blue", "alpha", "nx", "ny", "nz", "intensity", "gpstime"}


def find_roles(scalars: Mapping[str, int], label_field: str | None) -> dict[str, int]:
    """From the place of each property that is one number, those of a Cloud's own fields."""
    # Reversed, so that "x" outranks a later "scalar_X".
    places = {plain_name(name): place for name, place in reversed([*scalars.items()])}
    roles = {
        role: places[name]
        for role, names in _NAMES.items()
        for name in reversed(names)
        if name in places
    }
    listed = ", ".join(map(repr, scalars)) or "none"
    if not roles.keys() >= {"x", "y", "z"}:
        raise Fault(f"its points lack x, y or z (they have {listed}). Export it with all three.")
    if label_field is not None:
        place = scalars.get(label_field, places.get(plain_name(label_field)))
        if place is None or place in (roles["x"], roles["y"], roles["z"]):
            raise Fault(
                f"{label_field!r} is no label property. Give --label-field one of {listed}."
            )
        roles["codes"] = place
    return roles


def cloud_of(
    roles: Mapping[str, np.ndarray],
    fields: Mapping[str, np.ndarray],
    code_type: DTypeLike = np.int32,
) -> Cloud:
    """A copy of these columns, which may be of any type."""
    with np.errstate(all="ignore"):  # widening a signalling NaN, or narrowing a huge number
        cloud = Cloud.from_xyz(np.stack([roles[axis] for axis in AXES], 1, dtype=float))
        fields = {name: values.astype(np.float32) for name, values in fields.items()}
    cloud = replace(cloud, codes=np.zeros(len(cloud), code_type), fields=fields)
    for role in roles.keys() - AXES:
        into, blank = getattr(cloud, role), NO_CODE if role == "codes" else 0
        into[:] = whole_numbers(roles[role], into.dtype, blank)
    return cloud


def has_meaning(name: str) -> bool:
    return is_measurement(name) or any(plain_name(name) in names for names in _NAMES.values())


def is_measurement(name: str) -> bool:
    return plain_name(name) in _OTHER_MEASUREMENTS
