"""From staircases of pixels to polygons of straight walls."""

from collections.abc import Sequence

import numpy as np
import shapely

from pcseg.products.walls import walled_rings


def squared(outlines: Sequence[shapely.Polygon], worth: float) -> list[shapely.Polygon]:
    """Valid polygons, square where the outlines are.

    A step in a wall stays if its length times its depth squared is over `worth`.
    """
    if not outlines:
        return []
    rings, owners = shapely.get_rings(outlines, return_index=True)
    xy, numbers = shapely.get_coordinates(rings, return_index=True)
    starts, buildings = _starts(numbers, len(rings)), _starts(owners, len(outlines))
    corners, numbers = walled_rings(xy.view(complex).ravel(), starts, buildings, float(worth))
    rings = shapely.linearrings(corners.view(float).reshape(-1, 2), indices=numbers)
    shapes = shapely.polygons(rings, indices=owners)
    for row in np.flatnonzero(~shapely.is_valid(shapes)):  # walls that nearly touched now cross
        valid = shapely.make_valid(shapes[row], method="structure", keep_collapsed=False)
        largest = max(shapely.get_parts(valid), key=shapely.area, default=shapely.Polygon())
        shapes[row] = largest if largest.area > 0.98 * valid.area else shapely.Polygon()
    is_spoilt = np.abs(shapely.area(shapes) / shapely.area(outlines) - 1) > 0.2
    shapes[is_spoilt] = shapely.simplify(np.array(outlines)[is_spoilt], 1)
    return list(shapes)


def _starts(numbers: np.ndarray, count: int) -> np.ndarray:
    return numbers.searchsorted(np.arange(count + 1))
