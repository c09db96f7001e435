"""A large scan made of mirrored copies of a real one, so that its edges join."""

import math
from pathlib import Path

import laspy
import numpy as np


def write_mosaic(source: Path, target: Path, points: int) -> int:
    """At least `points` points, as LAS, LAZ or binary PLY, unless the target exists.

    `*.text.ply` is text PLY, and `*.shuffled.laz` has its points in a random order.
    """
    tile = laspy.read(source)
    tile.classification = np.zeros(len(tile), np.uint8)
    copies = math.ceil(points / len(tile))
    if target.exists():
        return copies * len(tile)
    pieces = (_moved(tile, *divmod(copy, math.ceil(copies**0.5))) for copy in range(copies))
    if target.name.endswith(".shuffled.laz"):
        rows = np.concatenate([piece.array.view(f"V{tile.point_format.size}") for piece in pieces])
        orders = np.array_split(np.random.default_rng(0).permutation(len(rows)), copies)
        dtype, kind = tile.points.array.dtype, tile.point_format
        pieces = (laspy.PackedPointRecord(rows[order].view(dtype), kind) for order in orders)
    if target.suffix != ".ply":
        with laspy.open(target, "w", header=tile.header) as writer:
            for piece in pieces:
                writer.write_points(piece)
        return copies * len(tile)
    text = target.name.endswith(".text.ply")
    with target.open("wb") as file:
        lines = [
            "ply",
            f"format {'ascii' if text else 'binary_little_endian'} 1.0",
            f"element vertex {copies * len(tile)}",
            *(f"property double {axis}" for axis in "xyz"),
            "end_header\n",
        ]
        file.write("\n".join(lines).encode())
        for piece in pieces:
            xyz = np.stack([piece.x, piece.y, piece.z], axis=1)
            if text:
                np.savetxt(file, xyz, "%.3f")
            else:
                file.write(xyz.astype("<f8").tobytes())
    return copies * len(tile)


def _moved(tile: laspy.LasData, *place: int) -> laspy.ScaleAwarePointRecord:
    piece = tile.points[np.arange(len(tile))]
    for axis, number in zip("XY", place, strict=True):
        low, high = piece[axis].min(), piece[axis].max()
        mirrored = low + (high - piece[axis]) if number % 2 else piece[axis]
        piece[axis] = mirrored + number * (high - low + 1)
    return piece
