"""What a rule finds."""

from typing import NamedTuple

import numpy as np

from pcseg.model.roles import Role


class Correction(NamedTuple):
    """In these pixels, the points of the `wrong` roles get the `right` one."""

    pixels: np.ndarray
    wrong: tuple[Role, ...]
    right: Role | None = None  # or else each point's runner-up
    above: np.ndarray | None = None  # only points above these heights
    below: np.ndarray | None = None
