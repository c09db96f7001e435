"""What speaks against the labels of one tile, reason by reason."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.products.grid import Grid, shape_of
from pcseg.products.terrain import terrain
from pcseg.review.filters import eased, highest_near, mean_near
from pcseg.review.opinions import BRIDGE, BUILDING, CONFIDENCE, MODEL, WATER, Kinds, is_terrain
from pcseg.review.spikes import prominence
from pcseg.scene.blocks import Box
from pcseg.scene.store import Store


class Reason(NamedTuple):
    meaning: str
    weight: float  # the highest score
    half_area: float  # m2, at which a place has half its score


REASONS = {
    "disagreement": Reason("The model is confident of another class than the file's.", 1, 15),
    "spike": Reason("Ground stands over 1 m above the ground on all sides.", 0.4, 0),
    "pit": Reason("Ground lies over 1 m below the ground on all sides.", 0.4, 0),
    "unsure ground": Reason(
        "The terrain moves if the ground that the model doubts is left out.", 0.3, 3
    ),
    "no ground": Reason(
        "A gap in the ground is over 10 m wide, with no roof, bridge or water.", 0.12, 400
    ),
    "unsure": Reason("The model doubts the class of most points.", 0.05, 50),
}
MARGIN = 22  # pixels: the evidence is wrong nearer than this to the edge of its images

_SURE, _SURER = 0.7, 0.9  # confidences
_GAP = 5  # to the nearest ground, in metres
# Each of these counts half, in metres: a move of the terrain, a spike, and a height above ground.
_MOVE, _SPIKE, _RAISED = 0.5, 1.5, 2.5
_LEAST_SPIKE = 1  # metres


class Evidence(NamedTuple):
    reason: str
    mask: np.ndarray  # the pixels of its places
    strength: np.ndarray  # of each pixel, from 0 to 1
    telling: np.ndarray  # which points give a place its classes


class Tile:
    """The points of a box, and images of them."""

    def __init__(self, store: Store, kinds: Kinds, grid: Grid, box: Box) -> None:
        self._store, self._kinds, self._grid, self._box = store, kinds, grid, box
        cloud = store.window(grid.blocks(box, store)).scene.cloud
        pixels = grid.pixels(cloud.xyz, box)
        self.cloud, self.pixels = cloud[pixels >= 0], pixels[pixels >= 0]
        self._own = kinds.of(self.cloud.codes)
        self._said = kinds.as_used(kinds.of(self.cloud.fields[MODEL]))
        self._confidence = self.cloud.fields[CONFIDENCE]

    def evidence(self, inside: np.ndarray) -> Iterator[Evidence]:
        """The weightiest reason first."""
        ground = self._terrain(lambda cloud: self._kinds.is_ground(cloud.codes), inside)
        sure, surer = (
            self._terrain(partial(self._is_sure, least), inside) for least in (_SURE, _SURER)
        )
        yield self._disagreement(sure)
        yield from self._spikes(ground)
        yield from self._unsure_ground(ground - sure, ground - surer)
        yield self._gaps(inside)
        yield self._unsure()

    def _disagreement(self, sure_ground: np.ndarray) -> Evidence:
        """Where the file has none of what the model sees. So it passes over the odd point, and a
        vendor's habit of leaving some of the ground unclassified."""
        held = np.zeros((sure_ground.size, len(self._kinds)), np.bool_)
        held[self.pixels, self._kinds.as_used(self._own)] = True
        rows = np.flatnonzero(~held[self.pixels, self._said])
        own, said = self._own[rows], self._said[rows]
        certainty = 0.1 / (1.1 - self._confidence[rows])  # a half at 0.9, and a quarter at 0.7
        # Whatever else it is, what stands well above the ground is not ground.
        heights = np.nan_to_num(self.cloud.xyz[rows, 2] - sure_ground.take(self.pixels[rows]))
        is_raised = is_terrain(own) & ~is_terrain(said) & (heights > 0)
        certainty = np.maximum(certainty, is_raised * eased(heights / _RAISED))
        differs = np.zeros(len(self.cloud), np.bool_)
        differs[rows] = certainty > 0.25
        weights = (certainty * self._kinds.rarity[own, said])[differs[rows]]
        strength = self._sum(differs, weights) / np.maximum(self._sum(differs), 1)
        return Evidence("disagreement", mean_near(strength > 0) > 0.3, strength, differs)

    def _spikes(self, ground: np.ndarray) -> Iterator[Evidence]:
        is_ground, heights = is_terrain(self._own), np.zeros(len(self.cloud), np.float32)
        places = self.cloud.xyz[is_ground] / [*self._grid, 1] - [*self._box[:2], 0]
        heights[is_ground] = prominence(places, ground)
        for reason, own in ("spike", heights), ("pit", -heights):
            telling, tops = own > _LEAST_SPIKE, np.zeros(ground.shape, np.float32)
            np.maximum.at(tops.ravel(), self.pixels[telling], own[telling])
            strength = highest_near(eased(tops / _SPIKE))
            yield Evidence(reason, strength > 0, strength, telling)

    def _unsure_ground(self, *moves: np.ndarray) -> Iterator[Evidence]:
        """The worst of it first, or wide margins of slight doubt would hide its rank."""
        risk = np.mean([eased(np.nan_to_num(move) / _MOVE) for move in moves], axis=0)
        telling = is_terrain(self._own) & ((self._confidence <= _SURER) | ~is_terrain(self._said))
        yield Evidence("unsure ground", risk > 0.4, risk, telling)
        yield Evidence("unsure ground", highest_near(risk) > 0.05, highest_near(risk), telling)

    def _is_sure(self, least: float, cloud: Cloud) -> np.ndarray:
        both = self._kinds.is_ground(cloud.codes) & self._kinds.is_ground(cloud.fields[MODEL])
        return both & (cloud.fields[CONFIDENCE] > least)

    def _gaps(self, inside: np.ndarray) -> Evidence:
        said = self._kinds.of(self.cloud.fields[MODEL])
        covers = (BUILDING, BRIDGE, WATER)
        explained = is_terrain(self._own) | np.isin(self._own, covers) | np.isin(said, covers)
        reach = round(_GAP / self._grid.dx)
        gaps = highest_near(~highest_near(self._sum(explained) > 0, reach) & inside, reach)
        return Evidence("no ground", gaps & inside, gaps, ~explained)

    def _unsure(self) -> Evidence:
        doubted = (self._confidence > 0) & (self._confidence < _SURE)  # gross noise has none
        share = mean_near(self._sum(doubted)) / np.maximum(mean_near(self._sum(np.s_[:])), 1)
        return Evidence("unsure", share > 0.6, share, doubted)

    def _terrain(self, is_ground: Callable[[Cloud], np.ndarray], inside: np.ndarray) -> np.ndarray:
        return terrain(self._store, is_ground, self._grid, self._box, inside)

    def _sum(self, chosen: np.ndarray | slice, weights: np.ndarray | None = None) -> np.ndarray:
        shape = shape_of(self._box)
        return np.bincount(self.pixels[chosen], weights, shape[0] * shape[1]).reshape(shape)
