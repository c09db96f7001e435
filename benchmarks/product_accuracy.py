"""How true the products are, and how well `review` ranks mistakes, on the validation surveys."""

import shutil
from itertools import cycle
from pathlib import Path

import laspy
import numpy as np
import pyogrio.raw
import rasterio
import shapely
from scipy.interpolate import LinearNDInterpolator

import pcseg as api
from benchmarks.timing import header, row

SURVEYS = (
    "fr_village", "fr_st_barth", "es_seville", "fr_town_thinned", "odm_drone", "de_nrw",
    "us_appalachia_east", "us_frankfort",
)  # fmt: skip
_MISTAKES = (6, 2), (2, 6), (2, 5), (5, 6), (6, 5), (5, 2), (2, 1), (1, 2)  # true, planted
_RADIUS = 4  # metres, of 50 m2


def _source(data: Path, survey: str) -> Path:
    return next((data / "validation" / survey).glob("*.laz"))


def _terrain(source: Path, work: Path, resolution: float | None = None) -> list[np.ndarray]:
    """The heights, and the x and y of each."""
    made = api.make_products(source, work / "made", resolution=resolution, overwrite=True)
    with rasterio.open(made.outputs["dtm"]) as raster:
        z, (rows, columns) = raster.read(1, masked=True).filled(np.nan), np.indices(raster.shape)
        return [z, *np.reshape(raster.xy(rows.ravel(), columns.ravel()), (2, *z.shape))]


def terrain_and_footprints(data: Path, work: Path) -> None:
    """From the true classes."""
    titles = "RMSE against SciPy, cm", "Most between four files and one, cm"
    header("Survey", *titles, "Roof points in footprints", "Ground points in footprints")
    for survey in SURVEYS:
        scan = laspy.read(source := _source(data, survey))
        xyz, codes, middle = scan.xyz, np.array(scan.classification), np.median(scan.xyz, axis=0)
        shutil.rmtree(folder := work / "quarters", ignore_errors=True)
        folder.mkdir()
        for number in range(4):
            scan[(xyz[:, :2] > middle[:2]) @ [1, 2] == number].write(folder / f"{number}.laz")
        four, (z, x, y) = _terrain(folder, work)[0], _terrain(source, work)
        ground = xyz[np.isin(codes, (2, 9))]
        surface = LinearNDInterpolator(ground[:, :2] - middle[:2], ground[:, 2])
        errors = np.nanmean((z - surface(x - middle[0], y - middle[1])) ** 2) ** 0.5
        shares = ["", ""]
        if (codes == 6).any():
            outlines = shapely.from_wkb(pyogrio.raw.read(work / "made/buildings.gpkg")[2])
            inside = shapely.contains_xy(shapely.union_all(outlines), *xyz.T[:2])
            shares = [f"{inside[codes == code].mean():.1%}" for code in (6, 2)]
        row(survey, f"{100 * errors:.2f}", f"{100 * np.nanmax(np.abs(four - z)):.2f}", *shares)


def _plant(scan: laspy.LasData) -> list[np.ndarray]:
    """Ten discs, each of mostly one class, which gets another. Gives their middles."""
    xyz, true, rng = scan.xyz, np.array(scan.classification), np.random.default_rng(0)
    codes, middles = true.copy(), list[np.ndarray]()
    kinds = [pair for pair in _MISTAKES if (true == pair[0]).any()]
    for _, (old, new) in zip(range(3000), cycle(kinds)):
        middle = xyz[rng.choice(np.flatnonzero(true == old)), :2]
        disc = np.hypot(*(xyz[:, :2] - middle).T) < _RADIUS
        rows = disc & (true == old)
        is_plain = old != 1 or np.ptp(xyz[rows, 2]) > 3  # or class 1 may as well be ground
        is_apart = all(np.hypot(*middle - other) > 3 * _RADIUS for other in middles)
        if rows.sum() > 0.6 * disc.sum() and is_plain and is_apart:
            codes[rows] = new
            middles.append(middle)
        if len(middles) == 10:
            break
    scan.classification = codes
    return middles


def review(data: Path, work: Path) -> None:
    """A pixel of 1 m is off if the terrain of pcseg's labels is over 0.5 m from the true one."""
    titles = "Planted mistakes in the first 20 places", "Pixels that are off"
    header("Survey", *titles, "Of those, in places that cover 2%")
    for survey in SURVEYS:
        scan = laspy.read(source := _source(data, survey))
        middles = shapely.points(_plant(scan))
        scan.write(copy := work / "planted.laz")
        first = [p.outline for p in api.review_labels(copy, work, overwrite=True).places[:20]]
        found = sum(shapely.distance(first, middle).min() < _RADIUS / 2 for middle in middles)

        scan.classification[:] = 0
        scan.write(copy)
        own = api.predict(copy, overwrite=True).output
        (true, x, y), (z, *_) = _terrain(source, work, 1), _terrain(own, work, 1)
        off = np.abs(z - true) > 0.5
        places = api.review_labels(own, work, overwrite=True).places
        count = np.cumsum([place.area for place in places]).searchsorted(0.02 * z.size)
        covered = shapely.union_all([place.outline for place in places[:count]])
        held = shapely.intersects_xy(covered, x[off], y[off]).mean()
        row(survey, f"{found} of {len(middles)}", f"{off.mean():.1%}", f"{held:.0%}")
