"""The class codes of the LAS specification."""

NEVER_CLASSIFIED = 0
UNCLASSIFIED = 1
UNLABELLED = (NEVER_CLASSIFIED, UNCLASSIFIED)
GROUND = 2
VEGETATION = (3, 4, 5)
BUILDING = 6
NOISE = (7, 18)
OVERLAP = 12
WIRE = 14
USER_DEFINED = 64  # and up

_NAMES = {
    0: "never classified",
    1: "other",
    2: "ground",
    3: "low vegetation",
    4: "medium vegetation",
    5: "high vegetation",
    6: "building",
    7: "low noise",
    8: "key point",
    9: "water",
    10: "rail",
    11: "road",
    12: "overlap",
    13: "guard wire",
    14: "wire",
    15: "tower",
    16: "insulator",
    17: "bridge",
    18: "high noise",
}


def noise_codes(*, las: bool) -> tuple[int, ...]:
    """Outside LAS, a 7 may as well be a car."""
    return NOISE if las else ()


def name_of(code: int, *, asprs: bool = True) -> str:
    """Only LAS files follow the convention; elsewhere a code is just a number."""
    return _NAMES[code] if asprs and code in _NAMES else f"class {code}"
