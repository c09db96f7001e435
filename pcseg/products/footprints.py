"""The outline of each building of a scene, with its height and its points."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import shapely

from pcseg.core import asprs
from pcseg.core.parallel import map_ahead
from pcseg.products.grid import Grid, part_of
from pcseg.products.regions import is_cut, joined, trace
from pcseg.products.roofs import MARGIN, roof_grid, roof_mask
from pcseg.products.scenes import LabelledScene, is_ground
from pcseg.products.squaring import squared
from pcseg.scene.blocks import Box
from pcseg.scene.ground import Ground

_LEAST_AREA, _LEAST_HOLE = 2, 0.5  # m2
_FEWEST_POINTS = 3
_CORNER_WORTH = 25  # pixels cubed, which passes over the noise of a roof's edge
# But at most, in m3: in a plain plan, and in one of more than so many corners.
_PLAIN, _INTRICATE, _MOST_CORNERS = 1, 0.05, 60
_BATCH = 32  # roofs
_SAMPLED = 8  # one point in so many gives the height
_ROOF_PERCENTILE = 95  # which passes over chimneys and aerials


class Footprint(NamedTuple):
    outline: shapely.Polygon
    area: float  # m2
    height: float  # metres above the ground; NaN with none in reach
    points: int


class _Roof(NamedTuple):
    outline: shapely.Polygon  # in pixels
    points: int
    sample: np.ndarray


def footprints(scene: LabelledScene, threads: int | None) -> Iterator[Footprint]:
    """Those of its own files, whole. They are in metres."""
    store, grid = scene.store, roof_grid(scene.spacing)
    ground = Ground(store)

    def find(tile: Box) -> tuple[list[_Roof], list[_Roof]]:
        """The tile's finished roofs, and those that its border cuts."""
        box = tile.grown(MARGIN + 5)
        if not len(store.blocks_in(blocks := grid.blocks(box, store))):
            return [], []
        window = store.window(blocks).scene
        cloud, rows = window.cloud, np.flatnonzero(is_ground(window.cloud))
        ground.add(window, rows)
        roof = cloud.xyz.compress(cloud.codes == asprs.BUILDING, 0)
        if not len(roof):
            return [], []
        mask = part_of(roof_mask(roof, cloud.xyz.take(rows, 0), grid, box), box, tile)
        roofs = list(_roofs(mask, roof, grid, tile))
        whole = [own for own in roofs if not is_cut(own.outline, tile)]
        return _finished(whole, grid), [own for own in roofs if is_cut(own.outline, tile)]

    roofs: list[_Roof] = []
    pieces: list[_Roof] = []
    done: set[Box] = set()
    boxes = [grid.around(extent) for extent in scene.extents.values()]
    while tiles := [tile for tile in grid.tiles(boxes, store) if tile not in done]:
        done.update(tiles)
        boxes = []  # a building may go on in the neighbours' files
        for whole, cut in map_ahead(find, tiles, threads):
            roofs, pieces = roofs + whole, pieces + cut
            boxes += [Box(*map(int, piece.outline.bounds)).grown(1) for piece in cut]
    wholes = []
    for outline, rows in joined([piece.outline for piece in pieces]):
        _, counts, samples = zip(*(pieces[row] for row in rows), strict=True)
        wholes.append(_Roof(outline, sum(counts), np.concatenate(samples)))
    batches = (wholes[first : first + _BATCH] for first in range(0, len(wholes), _BATCH))
    roofs += chain.from_iterable(map_ahead(partial(_finished, grid=grid), batches, threads))
    if roofs:
        ground.fill(threads)
    for outline, points, sample in roofs:
        heights = ground.heights(sample)
        heights = np.sort(heights[np.isfinite(heights)])
        height = heights[len(heights) * _ROOF_PERCENTILE // 100] if len(heights) else np.nan
        outline = shapely.transform(outline, lambda xy: xy * grid)
        yield Footprint(outline, outline.area, float(height), points)


def _roofs(mask: np.ndarray, xyz: np.ndarray, grid: Grid, tile: Box) -> Iterator[_Roof]:
    numbers, outlines = trace(mask, tile, _LEAST_HOLE / grid.dx**2)
    pixels = grid.pixels(xyz, tile)
    owners = np.where(pixels >= 0, numbers.take(pixels), -1)
    order = np.argsort(owners * 1e5 - xyz[:, 2])  # each roof's points, from the top down
    ends = np.bincount(owners + 1, minlength=len(outlines) + 1).cumsum()
    for outline, start, end in zip(outlines, ends, ends[1:], strict=False):
        yield _Roof(outline, int(end - start), xyz[order[start:end:_SAMPLED]])


def _finished(roofs: Sequence[_Roof], grid: Grid) -> list[_Roof]:
    least = _LEAST_AREA / grid.dx**2
    plain, intricate = np.clip(np.divide([_PLAIN, _INTRICATE], grid.dx**3), 1, _CORNER_WORTH)
    kept = [roof for roof in roofs if roof.points >= _FEWEST_POINTS and roof.outline.area >= least]
    outlines = np.array(squared([roof.outline for roof in kept], plain), object)
    rows = np.flatnonzero(shapely.get_num_coordinates(outlines) > _MOST_CORNERS)
    outlines[rows] = squared([kept[row].outline for row in rows], intricate)
    return [roof._replace(outline=outline) for roof, outline in zip(kept, outlines, strict=True)]
