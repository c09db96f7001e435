"""The rasters of a scene, made tile by tile and cut into one for each file."""

import math
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from pcseg.core.errors import PcsegError
from pcseg.core.parallel import map_ahead
from pcseg.core.progress import Progress
from pcseg.core.spill import Spilled
from pcseg.pictures.drawing import round_below
from pcseg.products.coverage import Coverage
from pcseg.products.frame import Frame
from pcseg.products.geotiff import Sheet, write_geotiff
from pcseg.products.grid import Grid, part_of, shape_of
from pcseg.products.rasters import raster_tile
from pcseg.products.scenes import LabelledScene
from pcseg.scene.blocks import Box

_SPACINGS_TO_A_PIXEL = 2.4  # at most, by default
_FINEST_DEFAULT = 0.1  # metres
_MOST_PIXELS = 10**9  # of one raster


def default_resolution(scene: LabelledScene, frame: Frame) -> float:
    """A round number of the scan's units."""
    return round_below(max(scene.spacing * _SPACINGS_TO_A_PIXEL, _FINEST_DEFAULT) / frame.scale[1])


class SceneRasters:
    """`wanted` pairs a file with a raster. A file that cannot have it is among the `faults`."""

    def __init__(
        self,
        scene: LabelledScene,
        frame: Frame,
        resolution: float,
        wanted: Collection[tuple[Path, str]],
        threads: int | None,
        progress: Progress,
    ) -> None:
        self._frame, self._resolution = frame, resolution
        grid, names = Grid(*(resolution * frame.scale).tolist()), {name for _, name in wanted}
        boxes = {source: grid.around(scene.extents[source]) for source, _ in wanted}
        self._boxes = {
            s: box for s, box in boxes.items() if math.prod(shape_of(box)) <= _MOST_PIXELS
        }
        self.faults = {s: _too_large(s, box) for s, box in boxes.items() if s not in self._boxes}
        coverage = Coverage(scene.store, scene.spacing)

        def make(box: Box) -> dict[str, Spilled]:
            images = raster_tile(scene, coverage, grid, names | {"dtm"}, box)
            return {name: scene.store.spill.put(image) for name, image in images.items()}

        tiles = list(grid.clipped_tiles(list(self._boxes.values()), scene.store))
        self._tiles = {}
        with progress.stage("Rasters", len(tiles)) as advance:
            for tile, images in zip(tiles, map_ahead(make, tiles, threads), strict=True):
                self._tiles[tile] = images
                advance(1)
        for source in self._boxes if names != {"dsm"} else ():
            if not any(np.isfinite(image).any() for _, image in self._parts(source, "dtm")):
                self.faults[source] = PcsegError(
                    f"{source}: has no ground (class 2), or too little for a terrain. Label it "
                    "with `pcseg predict` first, or ask only for --make dsm,buildings."
                )

    def sheet(self, source: Path) -> Sheet:
        return Sheet(self._boxes[source], self._resolution)

    def write(self, path: Path, source: Path, name: str) -> None:
        write_geotiff(path, name, self.sheet(source), self._frame, self._parts(source, name))

    def _parts(self, source: Path, name: str) -> Iterator[tuple[Box, np.ndarray]]:
        for tile, images in self._tiles.items():
            if images and tile.meets(box := self._boxes[source]):
                yield tile.within(box), part_of(images[name](), tile, tile.within(box))


def _too_large(source: Path, box: Box) -> PcsegError:
    width, height = shape_of(box)
    return PcsegError(
        f"{source}: its rasters would have {width:,} x {height:,} pixels, and the most is "
        f"{_MOST_PIXELS:,}. Give a coarser --resolution, or split it into tiles."
    )
