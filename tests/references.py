"""What other libraries make of the same points."""

from scipy.interpolate import LinearNDInterpolator
from threadpoolctl import threadpool_limits


def triangulated(xyz, x, y):
    """Qhull needs coordinates near the origin, and LAPACK's threads only slow its tiny solves."""
    x0, y0, _ = xyz[0]
    with threadpool_limits(1):
        return LinearNDInterpolator(xyz[:, :2] - [x0, y0], xyz[:, 2])(x - x0, y - y0)
