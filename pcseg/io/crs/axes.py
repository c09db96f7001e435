"""Turn a cloud so that Z is up."""

from dataclasses import replace
from typing import Literal

import numpy as np

from pcseg.core.cloud import Cloud

Axis = Literal["x", "y", "z"]
AXES: tuple[Axis, ...] = ("x", "y", "z")


def upright(cloud: Cloud, up: Axis | None) -> Cloud:
    """A quarter turn, never a mirror. With Y up, north is -Z, as in glTF and most 3D programs."""
    if up in (None, "z"):
        return cloud
    x, y, z = cloud.xyz.T
    return replace(cloud, xyz=np.column_stack((x, -z, y) if up == "y" else (-z, y, x)))
