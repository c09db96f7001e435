"""The names of the fields that points carry besides their place."""

import re

COLOURS = ("red", "green", "blue")
OF_ANY_DEPTH = (*COLOURS, "intensity")  # saved from 0 to 1, to 255 or to 65,535


def plain_name(name: str) -> str:
    """The same for the spellings of a field's name that common programs use."""
    return re.sub(r"^scalar_|[\W_]", "", name.lower())
