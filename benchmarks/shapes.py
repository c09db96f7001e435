"""The same work in awkward shapes: many files, scattered points, and a scan from a tripod."""

import shutil
from pathlib import Path

import laspy
import numpy as np

from benchmarks.predict import mosaic, predict, tile
from benchmarks.timing import Cost, header, pcseg, row


def folders(data: Path, work: Path) -> None:
    source, _ = mosaic(data, work, "town", 12, "laz")
    header("Files", "Seconds", "Peak MiB", "Times one file")
    report("1", one := predict(source, repeats=1), one)
    for side in 3, 23:
        if not (folder := work / f"tiles-{side}").exists():
            _cut(source, folder, side)
        shutil.rmtree(out := work / "labelled", ignore_errors=True)
        report(side**2, pcseg("predict", folder, "-o", out), one)


def extremes(data: Path, work: Path) -> None:
    rng = np.random.default_rng(0)
    header("Scan", "Seconds", "Peak MiB", "Times the first")
    shutil.copyfile(tile(data, "town"), whole := work / "tile.laz")
    report("One tile of St Barth", first := predict(whole), first)
    scattered = rng.uniform(0, [30_000, 30_000, 100], (10_000, 3))
    report("10,000 points over 30 km", predict(_write(work / "scattered.laz", scattered)), first)
    millimetres = _write(work / "millimetres.laz", laspy.read(whole).xyz * 1000, scale=1)
    report("The tile in millimetres", predict(millimetres, "--units", "m"), first)

    # Even steps of angle from 1.6 m above a floor, inside a round wall.
    bearing, pitch = rng.uniform([0, -1.05], [2 * np.pi, 0.3], (12_000_000, 2)).T
    reach = np.minimum(np.where(pitch < 0, -1.6 / np.tan(pitch), np.inf), 25)
    xyz = np.column_stack([np.cos(bearing), np.sin(bearing), np.tan(pitch)]) * reach[:, None]
    report(
        "12 million points from a tripod",
        predict(_write(work / "tripod.las", xyz), repeats=1),
        first,
    )


def report(name: object, cost: Cost, first: Cost) -> None:
    row(name, f"{cost.seconds:.1f}", f"{cost.peak:,.0f}", f"{cost.seconds / first.seconds:.2f}")


def _cut(source: Path, folder: Path, side: int) -> None:
    scan = laspy.read(source)
    plan = scan.xyz[:, :2] - scan.header.mins[:2]
    numbers = (plan // (plan.max(axis=0) * 1.0001 / side) @ [1, side]).astype(np.uint16)
    folder.mkdir()
    pieces = np.split(numbers.argsort(kind="stable"), np.bincount(numbers).cumsum()[:-1])
    for number, rows in enumerate(filter(len, pieces)):
        scan[rows].write(folder / f"{number}.laz")


def _write(path: Path, xyz: np.ndarray, scale: float = 0.001) -> Path:
    scan = laspy.create(point_format=6)
    scan.header.scales, scan.header.offsets = np.full(3, scale), np.median(xyz, axis=0).round()
    scan.x, scan.y, scan.z = xyz.T
    scan.write(path)
    return path
