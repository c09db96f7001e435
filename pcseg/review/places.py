"""From the evidence in each tile to ranked places."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from pcseg.core.parallel import map_ahead
from pcseg.pictures.drawing import round_below
from pcseg.products.coverage import Coverage
from pcseg.products.grid import Grid, part_of, shape_of
from pcseg.products.regions import is_cut, joined, trace
from pcseg.review.evidence import MARGIN, REASONS, Tile
from pcseg.review.opinions import MODEL, Kinds
from pcseg.scene.blocks import Box
from pcseg.scene.store import Store

_LEAST_SCORE = 0.005
# Once worse places cover a share of the scene, only a few lesser ones of each reason are kept.
_LESSER_SCORE, _ENOUGH_SHARE, _FEW = 0.3, 0.03, 20
_SMALLEST_PIXEL = 0.5  # metres


class Suspect(NamedTuple):
    """A place, while it is still in pcseg's metres."""

    outline: shapely.Polygon
    reason: str
    score: float
    codes: tuple[int, int] | None  # the file's and the model's, that most of its points have

    @property
    def rank(self) -> tuple[float, ...]:
        """Sorts the worst first."""
        return -round(self.score, 6), *self.outline.bounds


class _Piece(NamedTuple):
    outline: shapely.Polygon  # in pixels
    reason: str
    strength: float  # summed over its pixels
    pixels: int  # those that have any
    codes: Counter[tuple[int, int]]


def find_suspects(
    store: Store, kinds: Kinds, extents: Sequence[np.ndarray], spacing: float, threads: int | None
) -> list[Suspect]:
    """Those within the extents, worst first."""
    grid = Grid(*[max(round_below(1.5 * spacing), _SMALLEST_PIXEL)] * 2)
    coverage = Coverage(store, spacing)
    boxes = [grid.around(extent) for extent in extents]

    def examine(box: Box) -> tuple[list[Suspect], list[_Piece]]:
        """The places that lie within the box, and the pieces of those that its border cuts."""
        if not (inside := coverage.inside(grid, wider := box.grown(MARGIN))).any():
            return [], []
        free = np.zeros(shape_of(wider), np.bool_)  # of any place so far
        for own in filter(wider.meets, boxes):
            part_of(free, wider, own.within(wider))[:] = True
        pieces = list(_pieces(Tile(store, kinds, grid, wider), inside, free, box))
        whole = [_suspect(piece, grid) for piece in pieces if not is_cut(piece.outline, box)]
        return whole, [piece for piece in pieces if is_cut(piece.outline, box)]

    suspects: list[Suspect] = []
    pieces: list[_Piece] = []
    for whole, cut in map_ahead(examine, grid.clipped_tiles(boxes, store), threads):
        suspects += [suspect for suspect in whole if suspect.score >= _LEAST_SCORE]
        pieces += cut
    for reason in REASONS:
        own = [piece for piece in pieces if piece.reason == reason]
        for outline, rows in joined([piece.outline for piece in own]):
            codes = sum((own[row].codes for row in rows), Counter[tuple[int, int]]())
            strength = sum(own[row].strength for row in rows)
            pixels = sum(own[row].pixels for row in rows)
            suspects.append(_suspect(_Piece(outline, reason, strength, pixels, codes), grid))
    area = len(store.near_own().keys) * store.block_size**2
    return [
        own._replace(outline=shapely.transform(own.outline, lambda xy: xy * grid))
        for own in _worth_a_look(suspects, _ENOUGH_SHARE * area / grid.dx**2)
    ]


def _worth_a_look(suspects: Sequence[Suspect], room: float) -> Iterator[Suspect]:
    counts = Counter[str]()
    for suspect in sorted(suspects, key=lambda own: own.rank):
        counts[suspect.reason] += 1
        is_wanted = room > 0 or counts[suspect.reason] <= _FEW
        if suspect.score >= (_LEAST_SCORE if is_wanted else _LESSER_SCORE):
            room -= suspect.outline.area
            yield suspect


def _pieces(tile: Tile, inside: np.ndarray, free: np.ndarray, box: Box) -> Iterator[_Piece]:
    wider, cloud = box.grown(MARGIN), tile.cloud
    for reason, mask, strength, telling in tile.evidence(inside):
        numbers, outlines = trace(part_of(mask & free, wider, box), box)
        free &= ~mask
        numbers = np.pad(numbers + 1, MARGIN).ravel()
        sums, pixels = (
            np.bincount(numbers, w.ravel())[1:].tolist() for w in (strength, strength > 0)
        )
        owners = numbers.take(tile.pixels)
        rows = np.flatnonzero(telling & (owners > 0))
        codes = [Counter[tuple[int, int]]() for _ in outlines]
        columns = owners[rows], cloud.codes[rows], cloud.fields[MODEL][rows]
        for owner, own, said in zip(*(column.tolist() for column in columns), strict=True):
            codes[owner - 1][own, said] += 1
        yield from map(
            _Piece, outlines, [reason] * len(outlines), sums, pixels, codes, strict=False
        )


def _suspect(piece: _Piece, grid: Grid) -> Suspect:
    """Its score is the mean strength, and less for a small place."""
    area = piece.outline.area * grid.dx**2
    _, weight, half_area = REASONS[piece.reason]
    score = weight * piece.strength / max(piece.pixels, 1) * area / (area + half_area)
    score *= bool(piece.codes) or piece.reason not in ("spike", "pit")  # the rim of another place
    codes = max(sorted(piece.codes), key=piece.codes.__getitem__, default=None)
    return Suspect(piece.outline, piece.reason, score, codes)
