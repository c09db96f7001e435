"""What a class is to pcseg itself, whatever its name and its codes."""

from typing import Literal

from pcseg.core import asprs

Role = Literal[
    "ground", "water", "vegetation", "building", "bridge", "wire", "tower", "noise", "other"
]

TERRAIN: tuple[Role, ...] = ("ground", "water")  # what heights are measured from

_NAMES: dict[Role, tuple[str, ...]] = {
    "ground": ("ground", "terrain", "key point", "road", "sidewalk"),
    "water": ("water",),
    "vegetation": ("vegetation", "low vegetation", "medium vegetation", "high vegetation"),
    "building": ("building",),
    "bridge": ("bridge",),
    "wire": ("wire", "guard wire"),
    "tower": ("tower", "pylon", "pole"),
    "noise": ("noise", "low noise", "high noise"),
}


def role_of(name: str, code: int, *, las: bool) -> Role:
    """By the class's name or else, in LAS, by its code."""
    words = name.lower(), asprs.name_of(code, asprs=las)
    return next((role for word in words for role in _NAMES if word in _NAMES[role]), "other")
