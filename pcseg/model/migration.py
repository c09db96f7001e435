"""Reading the cards of earlier releases."""

from typing import Any

from pcseg.core import asprs
from pcseg.model.roles import TERRAIN, role_of


def from_format_1(card: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no steps, and no roles: code 2 was the ground, and the name "noise" noise."""
    classes = card["classes"]
    roles = [role_of(c["name"], c["codes"][0], las=False) for c in classes]
    banded = any(c.get("height_limits") for c in classes)
    for number, point_class in enumerate(classes):
        # It stays the only ground unless its name says otherwise, and no label rests on it.
        if point_class["codes"][0] == asprs.GROUND and (
            banded or roles[number] in ("ground", "other")
        ):
            roles = ["other" if role in TERRAIN else role for role in roles]
            roles[number] = "ground"
    classes = [c | {"role": role} for c, role in zip(classes, roles, strict=True)]
    return card | {"format_version": 2, "classes": classes}
