"""Where a bundle of parallel pulses meets the terrain, solids and foliage."""

from typing import NamedTuple

import numpy as np

from pcseg.synthetic.geometry import FACES, Code, Lobes, Shape, Solids
from pcseg.synthetic.landform import Terrain


class Hits(NamedTuple):
    ray: np.ndarray
    z: np.ndarray
    code: np.ndarray
    stops: np.ndarray  # whether nothing of the pulse goes further

    def select(self, rows: np.ndarray) -> Hits:
        return Hits(*(field[rows] for field in self))


class Rays:
    """Ray i passes through (u[i], v[i]) + lean * z, so in sheared space it is a plain 2D point."""

    def __init__(self, xyz: np.ndarray, lean: np.ndarray, spacing: float) -> None:
        uv = xyz[:2] - lean[:, None] * xyz[2]
        self.lean, self.cell, self.corner = lean, spacing / 2, uv.min(axis=1)
        row, column = ((uv - self.corner[:, None]) / self.cell).astype(np.intp)
        self.shape = (row.max() + 1, column.max() + 1)
        keys = row * self.shape[1] + column
        self.starts = np.r_[0, np.bincount(keys, minlength=np.prod(self.shape)).cumsum()]
        order = keys.argsort(kind="stable")
        self.u, self.v, self.aim = uv[0, order], uv[1, order], xyz[2, order]

    def at(self, ray: np.ndarray | slice, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.u[ray] + self.lean[0] * z, self.v[ray] + self.lean[1] * z

    def hit_terrain(self, terrain: Terrain) -> Hits:
        """Bisect from the height at which each ray was aimed, which also finds steep faces."""
        z = self.aim.copy()
        for step in 8 / 2 ** np.arange(9):
            z += np.copysign(step, terrain.nearest(terrain.heights, *self.at(np.s_[:], z)) - z)
        z = terrain.interpolate(terrain.heights, *self.at(np.s_[:], z))
        return Hits(np.arange(len(z)), z, np.full(len(z), Code.GROUND), np.ones(len(z), bool))

    def hit_solids(self, shape: Shape, solids: Solids, beam: float) -> Hits:
        """Clip rays by each face, in the frame where the solid is its unit shape."""
        cos, sin, rise = np.cos(solids.angle), np.sin(solids.angle), solids.height / 2
        a, b = solids.length / 2, solids.width / 2
        extent = (a * abs(cos) + b * abs(sin), a * abs(sin) + b * abs(cos))
        reach = [half + abs(lean) * rise for half, lean in zip(extent, self.lean, strict=True)]
        solid, ray, dx, dy = self._near(solids.x, solids.y, solids.bottom + rise, reach)
        frame = np.array([cos / a, sin / a, -sin / b, cos / b])
        drift = (frame[::2] * self.lean[0] + frame[1::2] * self.lean[1]) * solids.height
        xx, xy, yx, yy, run_x, run_y = np.vstack([frame, drift]).astype(np.float32).take(solid, 1)
        # The ray is (x + t * run_x, y + t * run_y, t).
        x, y = xx * dx + xy * dy - run_x / 2, yx * dx + yy * dy - run_y / 2
        entry, leave = np.ones_like(x), np.zeros_like(x)
        with np.errstate(divide="ignore", invalid="ignore"):
            for nx, ny, nz, offset in FACES[shape]:
                closing = nx * run_x + ny * run_y + nz
                t = (offset - nx * x - ny * y) / closing
                np.minimum(entry, np.where(closing >= 0, t, 1), out=entry)
                np.maximum(leave, np.where(closing < 0, t, 0), out=leave)
        middle = (entry + leave) / 2
        inset = np.minimum(
            (1 - abs(x + middle * run_x)) * a[solid], (1 - abs(y + middle * run_y)) * b[solid]
        )
        z = solids.bottom[solid] + entry * solids.height[solid]
        # Part of a beam that only clips an edge goes on.
        return Hits(ray, z, solids.code[solid], inset > beam).select(np.flatnonzero(entry > leave))

    def hit_foliage(self, lobes: Lobes, rng: np.random.Generator) -> Hits:
        """An echo comes from a random depth in each lobe, unless the pulse gets through it."""
        reach = [np.hypot(lobes.radius, lean * lobes.half_height) for lean in self.lean]
        lobe, ray, dx, dy = self._near(lobes.x, lobes.y, lobes.z, reach)
        squash = (self.lean @ self.lean + (lobes.radius / lobes.half_height) ** 2)[lobe]
        middle = -(dx * self.lean[0] + dy * self.lean[1]) / squash
        square = middle**2 + (lobes.radius[lobe] ** 2 - dx**2 - dy**2) / squash
        half_chord = np.sqrt(np.maximum(square, 0))
        depth = rng.standard_exponential(len(ray)) * lobes.free_path[lobe]
        hit = np.flatnonzero(depth < 2 * half_chord)
        lobe, z = lobe[hit], (middle + half_chord - depth)[hit]
        z += 0.2 * lobes.half_height[lobe] * rng.standard_normal(len(hit))  # twigs blur the outline
        stops = rng.random(len(hit)) < lobes.opacity[lobe]
        return Hits(ray[hit], lobes.z[lobe] + z, np.full(len(hit), Code.LOW_VEGETATION), stops)

    def _near(
        self, x: np.ndarray, y: np.ndarray, z: np.ndarray, reach: list[np.ndarray]
    ) -> tuple[np.ndarray, ...]:
        """Pairs of an object and a ray within its reach, and the ray's offset at height `z`."""
        u, v = x - self.lean[0] * z, y - self.lean[1] * z
        rows, columns = (
            ((np.array([c - r, c + r + self.cell]) - low) / self.cell).clip(0, n).astype(np.intp)
            for c, r, low, n in zip((u, v), reach, self.corner, self.shape, strict=True)
        )
        owner, row = _ranges(*rows)
        run, ray = _ranges(*self.starts[row * self.shape[1] + columns.take(owner, 1)])
        owner = owner[run]
        dx, dy = self.u[ray] - u[owner], self.v[ray] - v[owner]
        return owner, ray, dx.astype(np.float32), dy.astype(np.float32)


def _ranges(start: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every integer of every range, after the index of its range."""
    counts = stop - start
    index = np.repeat(np.arange(len(counts)), counts)
    return index, np.arange(len(index)) + (stop - counts.cumsum())[index]
