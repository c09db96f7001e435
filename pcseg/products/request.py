"""What is to be made, and the name of each output."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from pcseg.core import asprs
from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.core.paths import as_text
from pcseg.io import ReadOptions
from pcseg.products.frame import Frame
from pcseg.survey import manifest

RASTERS = ("dtm", "dsm", "chm", "hillshade")
PRODUCTS = (*RASTERS, "buildings")

_FINEST, _COARSEST = 0.01, 100  # metres


@dataclass(frozen=True)
class Request:
    folder: Path
    products: Collection[str]
    resolution: float | None  # as the user gave it, in the scans' units
    reading: ReadOptions
    overwrite: bool
    ignore: tuple[int, ...] | None  # codes

    def __post_init__(self) -> None:
        if not self.products or not set(self.products) <= set(PRODUCTS):
            given = ",".join(map(str, self.products))
            raise PcsegError(f"--make {given}: choose from {','.join(PRODUCTS)}.")

    def uses(self, cloud: Cloud) -> np.ndarray:
        """A survey's own codes are often artefacts or made-up points."""
        if self.ignore is None:
            return cloud.is_usable(asprs.NOISE) & (cloud.codes < asprs.USER_DEFINED)
        return cloud.is_usable(self.ignore)

    def recipe(self, product: str) -> str:
        """The same for all runs that give the same output."""
        resolution = self.resolution if product in RASTERS else None
        reading = replace(self.reading, temp_dir=None, centres=())
        return manifest.digest(version("pcseg"), resolution, reading, self.ignore)

    def whole(self, product: str) -> Path:
        """The file that holds the product of all the scans."""
        return self.folder / (f"{product}.vrt" if product in RASTERS else "buildings.gpkg")

    def targets(self, scans: Mapping[Path, Path]) -> dict[Path, dict[str, Path]]:
        """For each scan, given with its subfolder, the file of each product."""
        taken: dict[str, Path] = {}
        targets = {}
        for source, place in scans.items():
            name = as_text(str(place / source.stem.removesuffix(".copc")))
            if (other := taken.setdefault(name.casefold(), source)) != source:
                raise PcsegError(f"{other} and {source} would give one name, {name}. Rename one.")
            targets[source] = {
                product: self.folder / product / f"{name}.tif"
                if product in RASTERS
                else self.folder / ".pcseg-buildings" / f"{name}.json"
                for product in self.products
            }
        return targets

    def check_resolution(self, frame: Frame) -> None:
        least, most = np.divide([_FINEST, _COARSEST], frame.scale[1])
        if self.resolution is not None and not least <= self.resolution <= most:
            raise PcsegError(
                f"--resolution {self.resolution:g}: give {least:.3g} to {most:.3g} "
                f"{frame.reference.xy.name}, the units of the scan."
            )
