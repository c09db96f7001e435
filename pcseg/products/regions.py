"""The outlines of connected pixels, traced tile by tile and joined across the tiles' borders."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from rasterio import Affine, features

from pcseg.scene.blocks import Box
from pcseg_plugins.cpu.jit import exact_kernel


def trace(mask: np.ndarray, box: Box) -> tuple[np.ndarray, list[shapely.Polygon]]:
    """The number of each pixel's region or -1, and the regions' outlines, in pixels."""
    numbers, count = _connect(np.ascontiguousarray(mask))
    outlines = [shapely.Polygon()] * count
    if count:
        # The image's rows run along x.
        to_pixels = Affine(0, 1, box.x0, 1, 0, box.y0)
        for shape, number in features.shapes(numbers, numbers >= 0, transform=to_pixels):
            shell, *holes = map(np.array, shape["coordinates"])
            outlines[int(number)] = shapely.Polygon(shell, holes)
    return numbers, outlines


def is_cut(outline: shapely.Polygon, box: Box) -> bool:
    """Whether it may go on in the next tile."""
    return any(own == edge for own, edge in zip(outline.bounds, box, strict=True))


def joined(pieces: Sequence[shapely.Polygon]) -> Iterator[tuple[shapely.Polygon, np.ndarray]]:
    """Each whole outline, and which of the pieces it is made of."""
    if not pieces:
        return
    wholes = shapely.get_parts(shapely.disjoint_subset_union_all(pieces))
    tree = shapely.STRtree(shapely.point_on_surface(pieces))
    for whole in wholes:
        yield whole, np.sort(tree.query(whole, "contains"))


@exact_kernel
def _connect(mask: np.ndarray) -> tuple[np.ndarray, int]:
    width, height = mask.shape
    numbers, waiting = np.full(mask.shape, -1, np.int32), np.empty((mask.size, 2), np.int32)
    count = 0
    for x0 in range(width):
        for y0 in range(height):
            if not mask[x0, y0] or numbers[x0, y0] >= 0:
                continue
            numbers[x0, y0], waiting[0, 0], waiting[0, 1], left = count, x0, y0, 1
            while left:
                left -= 1
                x, y = np.int64(waiting[left, 0]), np.int64(waiting[left, 1])
                for i, j in (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1):
                    if 0 <= i < width and 0 <= j < height and mask[i, j] and numbers[i, j] < 0:
                        numbers[i, j], waiting[left, 0], waiting[left, 1] = count, i, j
                        left += 1
            count += 1
    return numbers, count
