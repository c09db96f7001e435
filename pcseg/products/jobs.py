"""What a worker makes of one group of files, here or on another machine."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from pcseg.core.errors import PcsegError
from pcseg.core.parallel import map_ahead, run_all
from pcseg.core.paths import make_folder
from pcseg.core.progress import Advance, Notes
from pcseg.core.safe import atomic_write, check_new, writing
from pcseg.core.spill import Spill, Spilled
from pcseg.pictures.drawing import round_below
from pcseg.products.buildings import encode
from pcseg.products.cover import Cover
from pcseg.products.drafts import drafted
from pcseg.products.footprints import footprints
from pcseg.products.geotiff import Sheet, write_geotiff
from pcseg.products.grid import Grid, part_of, shape_of
from pcseg.products.inputs import Header
from pcseg.products.order import Order
from pcseg.products.rasters import RASTERS, raster_tile
from pcseg.products.scenes import LabelledScene, read_scenes
from pcseg.scene.blocks import Box
from pcseg.survey import manifest
from pcseg.survey.group import Group

_SPACINGS_TO_A_PIXEL = 2.4  # at most, by default
_FINEST_DEFAULT = 0.1  # metres
_MOST_PIXELS = 10**9  # of one raster


@dataclass(frozen=True)
class Job:
    group: Group
    targets: Mapping[Path, Mapping[str, Path]]  # what is left to make of each file
    headers: Mapping[Path, Header]  # of those files
    neighbours: Mapping[Path, str]  # a digest of the files around each
    resolution: float | None  # None until a group has chosen it


@dataclass
class Outcome:
    resolution: float | None
    notes: list[str]
    faults: dict[Path, PcsegError] = field(default_factory=dict)


def make_group(order: Order, advance: Advance, job: Job, threads: int | None) -> Outcome:
    files = len(job.targets)
    notes = Notes(advance, Reading=0.5 * files / len(job.group.paths), Rasters=0.5 * files)
    outcome, frame = Outcome(job.resolution, notes.messages), next(iter(job.headers.values())).frame

    def publish(source: Path, product: str, draft: Path) -> None:
        target, recipe = job.targets[source][product], order.recipe(product)
        is_own = product not in RASTERS or manifest.is_finished(source, target, recipe)
        check_new(target, overwrite=order.overwrite or is_own)
        manifest.record(job.headers[source].stamp, target, draft, recipe, job.neighbours[source])
        with writing(target):  # a GIS would go on showing the statistics of the old one
            target.with_name(target.name + ".aux.xml").unlink(missing_ok=True)

    def make_rasters(scene: LabelledScene, wanted: list[tuple[Path, str]]) -> None:
        widest = max(scene.spacing * _SPACINGS_TO_A_PIXEL, _FINEST_DEFAULT)
        resolution = outcome.resolution = outcome.resolution or round_below(widest / frame.scale[1])
        grid = Grid(*(resolution * frame.scale).tolist())
        boxes = {source: grid.around(scene.extents[source]) for source, _ in wanted}
        for source, box in list(boxes.items()):
            if math.prod(size := shape_of(box)) > _MOST_PIXELS:
                del boxes[source]
                outcome.faults[source] = PcsegError(
                    f"{source}: its rasters would have {size[0]:,} x {size[1]:,} pixels, and the "
                    f"most is {_MOST_PIXELS:,}. Give a coarser --resolution, or tile it."
                )
        names = {product for _, product in wanted}
        tiles = dict(_tiles(scene, grid, names | {"dtm"}, list(boxes.values()), threads, notes))

        def tiles_of(source: Path, product: str) -> Iterator[tuple[Box, np.ndarray]]:
            return ((box, own[product]()) for box, own in tiles.items() if box.meets(boxes[source]))

        for source, box in boxes.items() if names != {"dsm"} else ():
            heights = (part_of(z, own, own.within(box)) for own, z in tiles_of(source, "dtm"))
            if not any(np.isfinite(z).any() for z in heights):
                outcome.faults[source] = PcsegError(
                    f"{source}: has no ground (class 2) to make a terrain of. Label it with "
                    "`pcseg predict` first, or ask only for --make dsm,buildings."
                )

        def write(output: tuple[Path, str]) -> None:
            source, product = output
            make_folder((target := job.targets[source][product]).parent)
            with drafted(target, order.reading.temp_dir, partial(publish, *output)) as draft:
                sheet = Sheet(boxes[source], resolution)
                write_geotiff(draft, product, sheet, frame, tiles_of(*output))

        run_all(write, [output for output in wanted if output[0] not in outcome.faults], threads)

    def make_buildings(scene: LabelledScene, sources: list[Path]) -> None:
        found = list(footprints(scene, threads))
        tree = shapely.STRtree([own.outline for own in found])
        for source in sources:
            rows = sorted(tree.query(shapely.box(*scene.extents[source])))
            make_folder((target := job.targets[source]["buildings"]).parent)
            with atomic_write(target, partial(publish, source, "buildings")) as file:
                file.write(encode((found[row] for row in rows), frame))

    with Spill(order.reading.temp_dir) as spill:
        for scene in read_scenes(
            job.group, frame, order.reading, spill, threads, notes, outcome.faults
        ):
            wanted = [(s, product) for s in scene.extents for product in job.targets.get(s, ())]
            if rasters := [output for output in wanted if output[1] in RASTERS]:
                make_rasters(scene, rasters)
            if sources := [s for s, p in wanted if p not in RASTERS and s not in outcome.faults]:
                make_buildings(scene, sources)
    return outcome


def _tiles(
    scene: LabelledScene,
    grid: Grid,
    names: set[str],
    boxes: list[Box],
    threads: int | None,
    notes: Notes,
) -> Iterator[tuple[Box, dict[str, Spilled]]]:
    cover = Cover(scene.store, scene.spacing)

    def make(box: Box) -> dict[str, Spilled]:
        images = raster_tile(scene, cover, grid, names, box)
        return {name: scene.store.spill.put(image) for name, image in images.items()}

    tiles = list(grid.clipped_tiles(boxes, scene.store))
    with notes.stage("Rasters", len(tiles)) as advance:
        for tile, images in zip(tiles, map_ahead(make, tiles, threads), strict=True):
            advance(1)
            if images:
                yield tile, images
