"""A layer of polygons for a GIS."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely


def write_layer(
    path: Path,
    name: str,
    outlines: Sequence[shapely.Polygon],
    columns: Mapping[str, np.ndarray],
    crs: str | None,
) -> None:
    shapes = shapely.to_wkb(shapely.orient_polygons(np.array(outlines, object)))
    with warnings.catch_warnings():
        # Of no CRS, and of one that is kept as the scan words it and not as EPSG does.
        warnings.filterwarnings("ignore", "'crs' was not provided|Passed SRS")
        pyogrio.raw.write(
            str(path), shapes, list(columns.values()), list(columns), layer=name, driver="GPKG",
            geometry_type="Polygon", crs=crs,
            dataset_options={"VERSION": "1.2"},  # older releases of GDAL warn of later ones
        )  # fmt: skip
