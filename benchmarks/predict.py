"""The whole `pcseg predict` command on mosaics of real scans, beside laspy copying them."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import laspy
import numpy as np

import pcseg as api
from benchmarks.mosaic import write_mosaic
from benchmarks.timing import Cost, header, pcseg, python, rate, row

TILES = {
    "town": "validation/fr_st_barth",  # 25 points/m2
    "sparse town": "validation/es_seville",  # 2
    "drone": "validation/odm_drone",  # 87
    "forest": "train/us_hawaii",  # 8
}
COLUMNS = "Points", "Seconds", "Points/s", "Peak MiB"

_COPY = "import laspy, sys; laspy.read(sys.argv[1]).write(sys.argv[2])"


def tile(data: Path, kind: str) -> Path:
    return next((data / TILES[kind]).glob("*.laz"))


def mosaic(data: Path, work: Path, kind: str, millions: int, suffix: str) -> tuple[Path, int]:
    """The file, and its points."""
    path = work / f"{kind.replace(' ', '-')}-{millions}.{suffix}"
    return path, write_mosaic(tile(data, kind), path, millions * 10**6)


def predict(source: Path, *options: object, repeats: int = 3) -> Cost:
    target = source.with_name("out" + source.suffix)
    return pcseg("predict", source, "-o", target, "--overwrite", *options, repeats=repeats)


def cells(points: int, cost: Cost) -> list[str]:
    return [f"{points:,}", f"{cost.seconds:.1f}", rate(points, cost.seconds), f"{cost.peak:,.0f}"]


def beside_the_copy(name: str, source: Path, points: int) -> None:
    cost, versus = predict(source), ["", ""]
    if source.suffix != ".ply":
        copy = python("-c", _COPY, source, source.with_stem("copy"), repeats=3).seconds
        versus = [f"{copy:.1f}", f"{cost.seconds / copy:.1f}"]
    row(name, *cells(points, cost), *versus)


def formats(data: Path, work: Path) -> None:
    header("Format", *COLUMNS, "laspy's copy, s", "Ratio")
    names = {"laz": "LAZ", "las": "LAS", "ply": "Binary PLY", "text.ply": "Text PLY"}
    for suffix, name in names.items():
        beside_the_copy(name, *mosaic(data, work, "town", 2 if "text" in suffix else 12, suffix))
    source, points = mosaic(data, work, "town", 12, "las")
    xyz, model = np.ascontiguousarray(laspy.read(source).xyz), api.load_model()
    api.predict(xyz[:1000], model=model)
    started = time.perf_counter()
    api.predict(xyz, model=model)
    row(
        "Array, through the API",
        *cells(points, Cost(time.perf_counter() - started, 0))[:3],
        *[""] * 3,
    )


def densities(data: Path, work: Path) -> None:
    header("Scan", *COLUMNS, "laspy's copy, s", "Ratio")
    for kind in list(TILES)[1:]:
        beside_the_copy(kind, *mosaic(data, work, kind, 6, "laz"))
    for name in "us_kentucky/georgetown.laz", "us_appalachia/black_mountain.laz":
        shutil.copyfile(data / "train" / name, source := work / Path(name).name)
        with laspy.open(source) as scan:
            beside_the_copy(source.stem, source, scan.header.point_count)


def sizes(data: Path, work: Path) -> None:
    header("Order", *COLUMNS, "Times the first")
    for order, suffix in ("As flown", "laz"), ("Shuffled", "shuffled.laz"):
        small, large = (mosaic(data, work, "town", millions, suffix) for millions in (9, 90))
        first, second = predict(small[0]), predict(large[0], repeats=1)
        row(order, *cells(small[1], first), "")
        row(order, *cells(large[1], second), f"{second.seconds / first.seconds:.1f}")


def threads(data: Path, work: Path) -> None:
    """Two cores do less than twice the work of one, even for processes that share nothing.

    The serial share is what Amdahl's law makes of the two times, given that ceiling.
    """
    header("Points", "One thread, s", "Two threads, s", "Speed-up", "Ceiling", "Serial share")
    for millions in 12, 36:
        source, points = mosaic(data, work, "town", millions, "laz")
        one, two = (predict(source, "--threads", n, repeats=1).seconds for n in (1, 2))
        alone = partial(pcseg, "predict", source, "--threads", 1, "--overwrite", "-o")
        with ThreadPoolExecutor(2) as pool:
            pair = [cost.seconds for cost in pool.map(alone, [work / "a.laz", work / "b.laz"])]
        ceiling = sum(one / seconds for seconds in pair)
        serial = (ceiling * two / one - 1) / (ceiling - 1)
        figures = f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", f"{ceiling:.2f}", f"{serial:.0%}"
        row(f"{points:,}", *figures)


def seams(data: Path, work: Path) -> None:
    """The share of points with the same code as in one tile of one file."""
    header("Scan", "60 m tiles", "Four files")
    model = api.load_model()

    def codes(source: Path, tile_size: float | None = None) -> np.ndarray:
        options = api.Options(tile_size=tile_size)
        done = api.predict(source, work / "out.laz", model=model, overwrite=True, options=options)
        return np.array(laspy.read(done.output).classification)

    for kind in TILES:
        scan = laspy.read(tile(data, kind))
        plan = scan.xyz[:, :2] - np.median(scan.xyz[:, :2], axis=0)
        middle = np.sort(np.argsort(np.abs(plan).max(axis=1))[:450_000])  # fits one tile
        scan, quarter = scan[middle], (plan[middle] > 0) @ [1, 2]
        scan.classification[:] = 0
        scan.write(source := work / "whole.laz")
        shutil.rmtree(folder := work / "quarters", ignore_errors=True)
        folder.mkdir()
        for number in range(4):
            scan[quarter == number].write(folder / f"{number}.laz")
        whole, joined = codes(source), np.empty(len(quarter), np.uint8)
        for path, done in api.predict_survey(folder).labelled.items():
            joined[quarter == int(path.stem)] = laspy.read(done.output).classification
        row(kind, f"{(codes(source, 60) == whole).mean():.2%}", f"{(joined == whole).mean():.2%}")
