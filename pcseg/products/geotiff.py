"""Cloud-optimised GeoTIFFs, and the VRT that shows many of them as one."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.windows import Window

from pcseg.core.safe import writing
from pcseg.products.frame import Frame
from pcseg.products.grid import enclosing_box, shape_of
from pcseg.scene.blocks import Box

NO_HEIGHT = -9999

_CACHE_BYTES = 64 << 20  # GDAL would take a twentieth of the machine's memory


class Sheet(NamedTuple):
    """Where a raster lies, in its scan's own coordinates."""

    box: Box
    resolution: float

    @property
    def transform(self) -> rasterio.Affine:
        x, y = (float(f"{n * self.resolution:.15g}") for n in (self.box.x0, self.box.y1))
        return rasterio.Affine(self.resolution, 0, x, 0, -self.resolution, y)

    def window(self, part: Box) -> Window:
        return Window(part.x0 - self.box.x0, self.box.y1 - part.y1, *shape_of(part))


def write_geotiff(
    path: Path, name: str, sheet: Sheet, frame: Frame, tiles: Iterable[tuple[Box, np.ndarray]]
) -> None:
    """The tiles' heights are in metres. A plain copy is left beside the file."""
    is_shade, (width, height) = name == "hillshade", shape_of(sheet.box)
    with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES):
        with rasterio.open(
            plain := path.with_stem("plain"), "w", "GTiff", width, height, 1, frame.crs,
            sheet.transform, "uint8" if is_shade else "float32", 0 if is_shade else NO_HEIGHT,
            tiled=True, sparse_ok=True,
        ) as raster:  # fmt: skip
            if not is_shade:
                raster.set_band_unit(1, frame.reference.z.name)
            for box, image in tiles:
                values = image.T[::-1]
                if not is_shade:
                    values = frame.own_heights(values)
                    values = np.abs(values) if name == "chm" else values
                    values[np.isnan(values)] = NO_HEIGHT
                raster.write(values, 1, window=sheet.window(box))
        rasterio.shutil.copy(
            plain, path, "COG", compress="DEFLATE", level=1, predictor="YES", bigtiff="IF_SAFER",
            overview_resampling="AVERAGE",
        )  # fmt: skip


def remove_caches(raster: Path) -> None:
    """A GIS would go on showing the statistics and the overviews of the raster's old values."""
    with writing(raster):
        for suffix in ".aux.xml", ".ovr":
            raster.with_name(raster.name + suffix).unlink(missing_ok=True)


def mosaic(name: str, sheets: Sequence[tuple[Path, Sheet]], frame: Frame) -> bytes:
    """A VRT of these rasters, whose paths start at its own folder."""
    box = enclosing_box([sheet.box for _, sheet in sheets])
    whole, (width, height) = Sheet(box, sheets[0][1].resolution), map(str, shape_of(box))
    kind, nothing = ("Byte", "0") if name == "hillshade" else ("Float32", str(NO_HEIGHT))
    root = Element("VRTDataset", rasterXSize=width, rasterYSize=height)
    if frame.crs:
        SubElement(root, "SRS").text = frame.crs
    SubElement(root, "GeoTransform").text = ", ".join(map(repr, whole.transform.to_gdal()))
    band = SubElement(root, "VRTRasterBand", dataType=kind, band="1")
    SubElement(band, "NoDataValue").text = nothing
    for path, sheet in sheets:
        source = SubElement(band, "ComplexSource")
        SubElement(source, "SourceFilename", relativeToVRT="1").text = path.as_posix()
        SubElement(source, "SourceBand").text = "1"
        for tag, outer in ("SrcRect", sheet), ("DstRect", whole):
            sides = map(str, outer.window(sheet.box).flatten())
            SubElement(
                source, tag, dict(zip(("xOff", "yOff", "xSize", "ySize"), sides, strict=True))
            )
        SubElement(source, "NODATA").text = nothing
    indent(root)
    return tostring(root, "unicode").encode()
