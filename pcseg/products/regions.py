"""The outlines of connected pixels, traced tile by tile and joined across the tiles' borders."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from pcseg.scene.blocks import Box
from pcseg_plugins.cpu.jit import exact_kernel


def trace(
    mask: np.ndarray, box: Box, least_hole: float = 0
) -> tuple[np.ndarray, list[shapely.Polygon]]:
    """The number of each pixel's region or -1, and the regions' outlines, all in pixels."""
    numbers = _connect(np.pad(mask, 1))
    corners, owners = _rings(numbers, least_hole)
    if not len(owners):
        return numbers[1:-1, 1:-1], []
    rings = shapely.linearrings(corners[:, :2] + np.subtract(box[:2], 1), indices=corners[:, 2])
    order = np.argsort(owners, kind="stable")
    return numbers[1:-1, 1:-1], list(shapely.polygons(rings[order], indices=owners[order]))


def is_cut(outline: shapely.Polygon, box: Box) -> bool:
    """Whether it may go on in the next tile."""
    return any(own == edge for own, edge in zip(outline.bounds, box, strict=True))


def joined(pieces: Sequence[shapely.Polygon]) -> Iterator[tuple[shapely.Polygon, np.ndarray]]:
    """Each whole outline, and which of the pieces it is made of."""
    if not pieces:
        return
    # A piece's holes lie clear of the cuts, and would only slow the union.
    shells = shapely.polygons(shapely.get_exterior_ring(pieces))
    tree = shapely.STRtree(shapely.point_on_surface(shells))
    for whole in shapely.get_parts(shapely.disjoint_subset_union_all(shells)):
        rows = np.sort(tree.query(whole, "contains"))
        holes = (shapely.get_rings(pieces[row])[1:] for row in rows)
        rings = np.concatenate([shapely.get_rings(whole), *holes])
        yield shapely.polygons(rings, indices=np.zeros(len(rings), int))[0], rows


@exact_kernel
def _connect(mask: np.ndarray) -> np.ndarray:
    """The mask has an empty border."""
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
                    if mask[i, j] and numbers[i, j] < 0:
                        numbers[i, j], waiting[left, 0], waiting[left, 1] = count, i, j
                        left += 1
            count += 1
    return numbers


@exact_kernel
def _rings(numbers: np.ndarray, least_hole: float) -> tuple[np.ndarray, np.ndarray]:
    """The x, y and ring of each corner, and each ring's region. A shell comes before its holes.

    A walk keeps its region on the left, and turns right if it can, so no ring touches itself.
    """
    corners, owners = np.empty((2 * numbers.size, 3), np.int32), np.empty(numbers.size, np.int32)
    is_walked, count, rings = np.zeros(numbers.shape, np.bool_), 0, 0  # along a pixel's west side
    for x0 in range(1, numbers.shape[0]):
        for y0 in range(numbers.shape[1]):
            own = numbers[x0, y0]
            if own < 0 or numbers[x0 - 1, y0] == own or is_walked[x0, y0]:
                continue
            x, y, dx, dy, first, area = x0, y0 + 1, 0, -1, count, 0
            while not (dy < 0 and is_walked[x, y - 1]):
                if dy < 0:
                    is_walked[x, y - 1] = True
                x, y, area = x + dx, y + dy, area + x * dy
                if numbers[x + (dx + dy - 1) // 2, y + (dy - dx - 1) // 2] == own:
                    dx, dy = dy, -dx
                elif numbers[x + (dx - dy - 1) // 2, y + (dy + dx - 1) // 2] != own:
                    dx, dy = -dy, dx
                else:
                    continue
                corners[count, 0], corners[count, 1], corners[count, 2] = x, y, rings
                count += 1
            if -least_hole < area < 0:
                count = first
            else:
                owners[rings], rings = own, rings + 1
    return corners[:count], owners[:rings]
