"""The colour of each class."""

from collections.abc import Callable

import numpy as np

Colour = tuple[int, int, int]

WRONG: Colour = (226, 30, 40)
RIGHT: Colour = (214, 217, 221)

_BY_NAME: dict[str, Colour] = {
    "never classified": (205, 205, 205),
    "other": (165, 170, 180),
    "ground": (205, 170, 120),
    "low vegetation": (178, 212, 110),
    "medium vegetation": (105, 182, 80),
    "high vegetation": (48, 138, 66),
    "vegetation": (66, 155, 72),
    "building": (232, 92, 62),
    "low noise": (230, 40, 200),
    "high noise": (150, 50, 220),
    "noise": (230, 40, 200),
    "water": (66, 135, 230),
    "rail": (120, 85, 70),
    "road": (105, 108, 118),
    "guard wire": (255, 175, 0),
    "wire": (255, 226, 0),
    "tower": (0, 200, 210),
    "bridge": (135, 115, 205),
}
_OTHERS: list[Colour] = [
    (70, 120, 185), (245, 150, 45), (120, 195, 190), (175, 115, 175), (235, 205, 80),
    (250, 155, 170), (150, 115, 95), (95, 165, 85), (215, 80, 90), (45, 65, 130), (190, 220, 250),
]  # fmt: skip


def colour_of(code: int, name: str) -> Colour:
    return _BY_NAME.get(name, _OTHERS[code % len(_OTHERS)])


def class_colours(codes: np.ndarray, name_of: Callable[[int], str]) -> np.ndarray:
    """A row of red, green and blue for each code."""
    distinct, which = np.unique(codes, return_inverse=True)
    palette = [colour_of(code, name_of(code)) for code in distinct.tolist()]
    return np.array(palette, np.uint8).reshape(-1, 3)[which]
