"""The ground as a surface: linear between its points, as one triangulation of them all gives it.

A tile starts with its own points. A triangle is final once no unread block meets its circle, so
only the blocks across a lake or a roof are read besides.
"""

from collections.abc import Callable

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.products.delaunay import OUTER, Triangulation
from pcseg.products.grid import WIDEST_GAP, Grid
from pcseg.scene.blocks import GRID_OFFSET, Box
from pcseg.scene.store import Store
from pcseg_plugins.cpu.jit import exact_kernel

_STEPS = 1000  # to a metre, in the triangulation
_FIRST_MARGIN = 2  # metres

IsGround = Callable[[Cloud], np.ndarray]


def terrain(
    store: Store, is_ground: IsGround, grid: Grid, box: Box, wanted: np.ndarray
) -> np.ndarray:
    """The height at the centre of each wanted pixel, or NaN."""
    origin, mesh = grid.bounds(box)[:2].round(), Triangulation()
    first = grid.blocks(box, store, _FIRST_MARGIN)
    farthest = grid.blocks(box, store, WIDEST_GAP)

    def in_steps(blocks: np.ndarray) -> np.ndarray:
        return (blocks * store.block_size + GRID_OFFSET - origin) * _STEPS

    def add(cloud: Cloud) -> None:
        mesh.add(*on_lattice(cloud.xyz, is_ground(cloud), *origin, _STEPS))

    def look(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sets their heights, and gives those that are not final yet, with their circles."""
        places = centres.take(pixels, 0)
        triangles = mesh.triangles_at(places)
        heights.flat[pixels] = interpolate(mesh.xy, mesh.z, triangles, places, WIDEST_GAP * _STEPS)
        rows, circles = _circles_beyond(mesh.xy, triangles, *in_steps(np.reshape(first, (2, 2))))
        _, distinct = np.unique(circles[:, 0] + 1j * circles[:, 1], return_index=True)
        return pixels[rows], circles[distinct[np.argsort(-circles[distinct, 3])]]

    heights = np.full(wanted.shape, np.nan, np.float32)
    x, y = ((axis - start) * _STEPS for axis, start in zip(grid.centres(box), origin, strict=True))
    centres = np.stack(np.meshgrid(x, y, indexing="ij"), -1).reshape(-1, 2).round().astype(np.int32)
    add(store.window(first).scene.cloud)
    pixels, circles = look(in_winding_order(wanted))
    unread = np.setdiff1d(store.blocks_in(farthest), store.blocks_in(first), assume_unique=True)
    positions = store.positions[unread]
    rings = np.maximum(first[:2] - positions, positions + 1 - first[2:]).max(axis=1)
    is_read, ring = np.zeros(len(unread), np.bool_), 1
    while len(pixels) and ring < 2 * rings.max(initial=0):
        near = np.flatnonzero((rings <= ring) & ~is_read)
        side = store.block_size * _STEPS
        met = near[_meets(circles, in_steps(positions[near] + 0.5), rings[near] - 1, side)]
        if len(met):
            is_read[met] = True
            add(store.window(Box.around(positions[met]), store.keys[unread[met]]).scene.cloud)
            pixels, circles = look(pixels)
        else:
            ring *= 2
    return heights


def in_winding_order(wanted: np.ndarray) -> np.ndarray:
    """Their places in the flattened image, up one column and down the next."""
    order = np.arange(wanted.size).reshape(wanted.shape)
    order[1::2] = order[1::2, ::-1]
    return order[wanted.take(order)]


@exact_kernel
def on_lattice(
    xyz: np.ndarray, chosen: np.ndarray, x0: float, y0: float, steps: float
) -> tuple[np.ndarray, np.ndarray]:
    xy, z, count = np.empty((len(xyz) + 1, 2), np.int32), np.empty(len(xyz) + 1), 0
    for row in range(len(xyz)):
        # The odd half keeps points on a finer lattice away from the rounding.
        xy[count, 0] = np.floor((xyz[row, 0] - x0) * steps + 0.537)
        xy[count, 1] = np.floor((xyz[row, 1] - y0) * steps + 0.537)
        z[count] = xyz[row, 2]
        count += chosen[row]
    return xy[:count], z[:count]


@exact_kernel
def interpolate(
    xy: np.ndarray, z: np.ndarray, triangles: np.ndarray, places: np.ndarray, longest: int
) -> np.ndarray:
    """NaN in a triangle with a longer side."""
    heights = np.empty(len(places), np.float32)
    for row in range(len(places)):
        total, weights = 0.0, 0.0
        for side in range(3):
            a, b = triangles[row, side - 2], triangles[row, side - 1]
            ax, ay = xy[a, 0] - places[row, 0], xy[a, 1] - places[row, 1]
            bx, by = xy[b, 0] - places[row, 0], xy[b, 1] - places[row, 1]
            weight = ax * by - ay * bx
            if weight:  # or else the place is on this side, and the corner across it may be outer
                total += weight * z[triangles[row, side]]
                weights += weight
            if min(a, b) >= OUTER and (ax - bx) ** 2 + (ay - by) ** 2 > longest**2:
                total = np.nan
        heights[row] = total / weights
    return heights


@exact_kernel
def _circles_beyond(
    xy: np.ndarray, triangles: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The triangles whose circles leave the rectangle; the circles' x, y, radius and overhang."""
    rows, circles = np.empty(len(triangles), np.int64), np.empty((len(triangles), 4))
    count, distinct = 0, 0
    for row in range(len(triangles)):
        a, b, c = triangles[row, 0], triangles[row, 1], triangles[row, 2]
        bx, by = float(xy[b, 0] - xy[a, 0]), float(xy[b, 1] - xy[a, 1])
        cx, cy = float(xy[c, 0] - xy[a, 0]), float(xy[c, 1] - xy[a, 1])
        area, b2, c2 = 2 * (bx * cy - by * cx), bx * bx + by * by, cx * cx + cy * cy
        x, y = (cy * b2 - by * c2) / area, (bx * c2 - cx * b2) / area
        x, y, radius = x + xy[a, 0], y + xy[a, 1], np.sqrt(x * x + y * y) + 2
        overhang = radius - min(x - low[0], y - low[1], high[0] - x, high[1] - y)
        if overhang > 0:
            rows[count], count = row, count + 1
            if not distinct or circles[distinct - 1, 0] != x or circles[distinct - 1, 1] != y:
                for column, value in enumerate((x, y, radius, overhang)):
                    circles[distinct, column] = value
                distinct += 1
    return rows[:count], circles[:distinct]


@exact_kernel
def _meets(circles: np.ndarray, middles: np.ndarray, gaps: np.ndarray, side: float) -> np.ndarray:
    """Which blocks a circle meets. The greatest overhang comes first.

    `gaps` counts the blocks between each and the rectangle.
    """
    met = np.zeros(len(middles), np.bool_)
    for block in range(len(middles)):
        for row in range(len(circles)):
            dx = max(abs(circles[row, 0] - middles[block, 0]) - side / 2, 0)
            dy = max(abs(circles[row, 1] - middles[block, 1]) - side / 2, 0)
            met[block] = dx * dx + dy * dy <= circles[row, 2] ** 2
            if met[block] or circles[row, 3] < gaps[block] * side:
                break
    return met
