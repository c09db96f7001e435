"""An exact Delaunay triangulation of whole-number points, to which more can be added.

It does not depend on the order of the points, even where four lie on a circle, so tiles agree.
Triangle t has the edges 3t to 3t + 2, anticlockwise. Each starts at its corner, and has a twin
that runs the other way in the next triangle.
"""

import numpy as np

from pcseg_plugins.cpu.jit import exact_kernel, index, inlined

FARTHEST = 2**22  # from the origin, along each axis
OUTER = 3  # the first points are the corners of a triangle round all the others

_FAR = 4 * FARTHEST
_ROW_BITS = 26


class Triangulation:
    def __init__(self) -> None:
        self.xy = np.array([[-_FAR, -_FAR], [_FAR, -_FAR], [0, _FAR]], np.int32)
        self.z = np.full(OUTER, np.nan)
        self._edges, self._count = np.array([[0, 1, 2], [-1, -1, -1]], np.int32), 3

    @property
    def corners(self) -> np.ndarray:
        return self._edges[0, : self._count]

    def add(self, xy: np.ndarray, z: np.ndarray) -> None:
        """Of points at one place, the lowest counts."""
        keys = _insertion_keys(xy)
        keys.sort()
        keys &= 2**_ROW_BITS - 1
        first, needed = len(self.z), self._count + 6 * len(z)
        self.xy = np.concatenate([self.xy, xy.take(keys, 0)])
        self.z = np.concatenate([self.z, z.take(keys)])
        if needed > self._edges.shape[1]:
            edges, self._edges = self._edges, np.empty((2, needed * 3 // 2), np.int32)
            self._edges[:, : self._count] = edges[:, : self._count]
        self._count = _insert(self.xy, self.z, first, *self._edges, self._count)

    def triangles_at(self, places: np.ndarray) -> np.ndarray:
        """The three corners around each place. It is quick if each lies near the last."""
        return _triangles_at(self.xy, *self._edges, places)


@exact_kernel
def _insertion_keys(xy: np.ndarray) -> np.ndarray:
    """Rounds that grow eightfold, each in Z order: few flips, and short walks."""
    keys = np.empty(len(xy), np.int64)
    for row in range(len(xy)):
        chance = (index(row) * index(0x9E3779B97F4A7C15)) >> index(52)
        turn = (chance > 0) + (chance > 7) + (chance > 63) + (chance > 511)
        key = 0
        for axis in range(2):
            bits = (xy[row, axis] + FARTHEST) >> 7 & 0xFFFF
            bits = (bits | bits << 8) & 0x00FF00FF
            bits = (bits | bits << 4) & 0x0F0F0F0F
            bits = (bits | bits << 2) & 0x33333333
            key |= ((bits | bits << 1) & 0x55555555) << axis
        keys[row] = turn << 58 | key << _ROW_BITS | row
    return keys


@inlined
def _next(edge: int) -> int:
    return edge - index(2) if edge % index(3) == 2 else edge + index(1)


@inlined
def _walk(xy: np.ndarray, corners: np.ndarray, twins: np.ndarray, edge: int, x: int, y: int) -> int:
    """From any edge to one of the triangle that holds the place."""
    passed = 0
    while passed < 3:
        following = _next(edge)
        a, b = index(corners[edge]), index(corners[following])
        if (xy[a, 0] - x) * (xy[b, 1] - y) < (xy[a, 1] - y) * (xy[b, 0] - x):
            edge, passed = _next(index(twins[edge])), 1
        else:
            edge, passed = following, passed + 1
    return edge


@exact_kernel
def _triangles_at(
    xy: np.ndarray, corners: np.ndarray, twins: np.ndarray, places: np.ndarray
) -> np.ndarray:
    found, edge = np.empty((len(places), 3), np.int32), index(0)
    for row in range(len(places)):
        edge = _walk(xy, corners, twins, edge, np.int64(places[row, 0]), np.int64(places[row, 1]))
        for side in range(index(3)):
            found[row, side] = corners[edge - edge % index(3) + side]
    return found


@inlined
def _breaks_circle(ax: int, ay: int, bx: int, by: int, cx: int, cy: int) -> bool:
    """Whether the origin lies in the circle through a, b and c, which run anticlockwise."""
    lifts = ax * ax + ay * ay, bx * bx + by * by, cx * cx + cy * cy
    areas = bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx
    if lifts[0] | lifts[1] | lifts[2] >= 2**30:
        rough = float(lifts[0]) * areas[0] + float(lifts[1]) * areas[1] + float(lifts[2]) * areas[2]
        if abs(rough) > 2.0**60:
            return rough > 0
    # The sum fits 64 bits, so it is right even though its terms wrap round.
    exact = index(lifts[0]) * index(areas[0]) + index(lifts[1]) * index(areas[1])
    exact += index(lifts[2]) * index(areas[2])
    if exact:
        return exact < index(2**63)
    # On the circle, the diagonal goes to the first of the four points, from west to east.
    return min(0, cx * 2**32 + cy) < min(ax * 2**32 + ay, bx * 2**32 + by)


@exact_kernel
def _insert(
    xy: np.ndarray, z: np.ndarray, first: int, corners: np.ndarray, twins: np.ndarray, edges: int
) -> int:
    """Lawson's way: split the triangle that holds the point, and flip the edges that face it."""
    waiting, edge = np.empty(len(z) + 3, np.uint32), index(0)  # triangles that start at the point
    one, two = index(1), index(2)
    for point in range(index(first), index(len(z))):
        x, y = np.int64(xy[point, 0]), np.int64(xy[point, 1])
        edge = _walk(xy, corners, twins, edge, x, y)
        old = edge - edge % index(3)
        around = corners[old], corners[old + one], corners[old + two]
        is_new = True
        for corner in around:
            if xy[index(corner), 0] == x and xy[index(corner), 1] == y:
                z[corner], is_new = min(z[corner], z[point]), False
        if not is_new:
            continue
        beyond = twins[old], twins[old + one], twins[old + two]
        parts, edges, count = (old, index(edges), index(edges + 3)), edges + 6, 3
        for side in range(3):
            t, u = parts[side], parts[(side + 1) % 3]
            corners[t], corners[t + one] = point, around[side]
            corners[t + two] = around[(side + 1) % 3]
            twins[t + one], twins[t + two], twins[u], waiting[side] = beyond[side], u, t + two, t
            if beyond[side] >= 0:
                twins[index(beyond[side])] = t + one
        while count:
            count -= 1
            t = index(waiting[count])
            if twins[t + one] < 0:
                continue
            left = _next(index(twins[t + one]))
            right = _next(left)
            a, b, c = index(corners[t + two]), index(corners[t + one]), index(corners[right])
            if _breaks_circle(
                xy[a, 0] - x, xy[a, 1] - y, xy[b, 0] - x, xy[b, 1] - y, xy[c, 0] - x, xy[c, 1] - y
            ):
                u = left - left % index(3)
                moved = (t + one, twins[left]), (u + one, twins[right]), (u + two, twins[t + two])
                for own, twin in moved:
                    twins[own] = twin
                    if twin >= 0:
                        twins[index(twin)] = own
                corners[t + two], corners[u], corners[u + one], corners[u + two] = c, point, c, a
                twins[t + two], twins[u] = u, t + two
                waiting[count + 1], count = u, count + 2
    return edges
