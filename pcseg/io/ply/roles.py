"""Which vertex property means what, under the names that common programs use."""

from pcseg.core.fields import plain_name
from pcseg.io.faults import Fault
from pcseg.io.ply.header import Element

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


def find_roles(vertex: Element, label_field: str | None) -> dict[str, int]:
    """The place of each property that a Cloud needs, by the name of the Cloud's field."""
    scalars = {p.name: i for i, p in enumerate(vertex.properties) if p.length_dtype is None}
    # Reversed, so that "x" outranks a later "scalar_X".
    places = {plain_name(name): place for name, place in reversed(scalars.items())}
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


def has_meaning(name: str) -> bool:
    return is_measurement(name) or any(plain_name(name) in names for names in _NAMES.values())


def is_measurement(name: str) -> bool:
    return plain_name(name) in _OTHER_MEASUREMENTS
