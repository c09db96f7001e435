"""What scenes are made of: rectangles on the map, convex solids and lobes of foliage."""

import math
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Code(IntEnum):
    OTHER = 1
    GROUND = 2
    LOW_VEGETATION = 3
    BUILDING = 6
    WIRE = 14
    TOWER = 15
    BRIDGE = 17


class Rect(NamedTuple):
    """A turned rectangle, given by its centre. Its length runs along `angle`."""

    x: float
    y: float
    angle: float
    length: float
    width: float

    def part(self, along: float, across: float, length: float, width: float) -> Rect:
        """An aligned rectangle. An offset of -1 or 1 centres it on an edge of this one."""
        u, v = along * self.length / 2, across * self.width / 2
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return Rect(
            self.x + u * cos - v * sin, self.y + u * sin + v * cos, self.angle, length, width
        )

    def grown(self, margin: float) -> Rect:
        return Rect(self.x, self.y, self.angle, self.length + 2 * margin, self.width + 2 * margin)

    def turned(self, angle: float) -> Rect:
        return Rect(self.x, self.y, self.angle + angle, self.length, self.width)

    def crosswise(self) -> Rect:
        """The same area, with length and width exchanged."""
        return Rect(self.x, self.y, self.angle + math.pi / 2, self.width, self.length)

    def lengthwise(self) -> Rect:
        return self if self.length >= self.width else self.crosswise()

    def slices(self, length: float) -> Iterator[Rect]:
        """Equal pieces of about this length."""
        count = max(1, round(self.length / length))
        for i in range(count):
            yield self.part((2 * i + 1) / count - 1, 0, self.length / count, self.width)

    def tiles(self, length: float, width: float) -> Iterator[Rect]:
        for column in self.slices(length):
            yield from column.crosswise().slices(width)

    def sides(self, width: float) -> Iterator[Rect]:
        """Four strips, centred on the edges."""
        for rect in (self, self.crosswise()):
            for across in (-1, 1):
                yield rect.part(0, across, rect.length, width)


class Shape(IntEnum):
    BOX = 0
    GABLE = 1
    HIP = 2
    PYRAMID = 3
    SHED = 4
    MANSARD = 5
    BARREL = 6
    CYLINDER = 7
    CONE = 8
    DOME = 9


def _mirrored(*planes: tuple[float, float, float, float]) -> np.ndarray:
    """These planes and their mirror images, over a floor."""
    images = {(i * a, j * b, c, d) for a, b, c, d in planes for i in (-1, 1) for j in (-1, 1)}
    return np.array([*sorted(images), (0, 0, -1, 0)], np.float32)


_ENDS, _SIDES, _TOP, _PITCH = (1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 1, 1), (0, 1, 1, 1)
_ARC = [(math.cos(turn), math.sin(turn)) for turn in np.radians([9, 27, 45, 63, 81])]

# Each row (a, b, c, d) is a half-space ax + by + cz <= d, with x and y in [-1, 1], z in [0, 1].
FACES = {
    Shape.BOX: _mirrored(_ENDS, _SIDES, _TOP),
    Shape.GABLE: _mirrored(_ENDS, _PITCH),
    Shape.HIP: _mirrored((1, 0, 0.6, 1), _PITCH),
    Shape.PYRAMID: _mirrored((1, 0, 1, 1), _PITCH),
    Shape.SHED: np.vstack([_mirrored(_ENDS, _SIDES), np.array([0, 1, 2, 1], np.float32)]),
    Shape.MANSARD: _mirrored(_ENDS, (0, 1, 0.3, 1), (0, 0.3, 1, 1)),
    Shape.BARREL: _mirrored(_ENDS, *((0, cos, sin, 1) for cos, sin in _ARC)),
    Shape.CYLINDER: _mirrored(_TOP, *((cos, sin, 0, 1) for cos, sin in _ARC)),
    Shape.CONE: _mirrored(*((cos, sin, 1, 1) for cos, sin in _ARC)),
    Shape.DOME: _mirrored(*((r * cos, r * sin, z, 1) for cos, sin in _ARC for r, z in _ARC)),
}


class Solids(NamedTuple):
    """Unit shapes, each stretched over a rectangle. One array per field."""

    x: np.ndarray
    y: np.ndarray
    angle: np.ndarray
    length: np.ndarray
    width: np.ndarray
    bottom: np.ndarray
    height: np.ndarray
    code: np.ndarray


class Lobes(NamedTuple):
    """Upright ellipsoids of leaves. One array per field."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    radius: np.ndarray
    half_height: np.ndarray
    free_path: np.ndarray  # the mean distance that a pulse travels between echoes
    opacity: np.ndarray  # the chance that an echo is the pulse's last
