"""`products` and `review` on mosaics of real scans, beside `predict` and PDAL."""

import json
import shutil
import subprocess
import time
from pathlib import Path

from benchmarks.predict import TILES, cells, mosaic, predict
from benchmarks.timing import header, pcseg, row

_RESOLUTIONS = {"town": 0.5, "sparse town": 1, "drone": 0.2, "forest": 1}


def labelled(data: Path, work: Path, kind: str, millions: int) -> tuple[Path, int]:
    source, points = mosaic(data, work, kind, millions, "laz")
    if not (target := source.with_suffix(".classified.laz")).exists():
        pcseg("predict", source)
    return target, points


def pdal_seconds(source: Path, target: Path, resolution: float) -> float:
    """For a triangulated terrain of the same points. PDAL must be on the PATH."""
    stages = [
        str(source),
        {"type": "filters.range", "limits": "Classification[2:2],Classification[9:9]"},
        {"type": "filters.delaunay"},
        {"type": "filters.faceraster", "resolution": resolution},
        {"type": "writers.raster", "filename": str(target), "data_type": "float32"},
    ]
    started = time.perf_counter()
    subprocess.run(["pdal", "pipeline", "--stdin"], input=json.dumps(stages).encode(), check=True)
    return time.perf_counter() - started


def products(data: Path, work: Path) -> None:
    header("Scan", "Points", "DTM", "PDAL's DTM", "All products", "`predict`", "`review`")
    for kind in TILES:
        source, points = labelled(data, work, kind, 6)
        words = source, "-o", work / "products", "--overwrite"
        resolution, pdal = _RESOLUTIONS[kind], shutil.which("pdal")
        seconds = [
            pcseg("products", *words, "--make", "dtm", "--resolution", resolution).seconds,
            pdal_seconds(source, work / "pdal.tif", resolution) if pdal else float("nan"),
            pcseg("products", *words).seconds,
            predict(mosaic(data, work, kind, 6, "laz")[0], repeats=1).seconds,
            pcseg("review", *words).seconds,
        ]
        row(kind, f"{points:,}", *(f"{own:.1f} s" for own in seconds))


def product_sizes(data: Path, work: Path) -> None:
    header("Command", "Points", "Seconds", "Points/s", "Peak MiB")
    source, points = labelled(data, work, "town", 90)
    for command in "products", "review":
        cost = pcseg(command, source, "-o", work / "products", "--overwrite")
        row(f"`{command}`", *cells(points, cost))
