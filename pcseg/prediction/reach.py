"""How far beyond its own points the labels of a scene look."""

import math
from typing import NamedTuple, Self

from pcseg.model.card import Card
from pcseg.model.features import STEP_REACH
from pcseg.model.roles import TERRAIN
from pcseg.scene.blocks import CELLS_PER_BLOCK, in_blocks

_GROUND_REACH = 128  # cells: the ground under a roof at the border comes from its far side


def labelled_blocks(card: Card) -> int:
    """How far the context is labelled, for the stages that follow the network."""
    ground = _GROUND_REACH if card.classes_of(*TERRAIN) else 0
    return in_blocks(max([ground, *(STEP_REACH[step] for step in card.after)]))


class Reach(NamedTuple):
    """Metres beyond a file's bounds."""

    margin: float  # of the network
    points: float  # all of them are needed
    terrain: float  # the lowest of each pixel is

    @classmethod
    def of(cls, card: Card) -> Self:
        block = card.grid_size * CELLS_PER_BLOCK
        margin = (math.ceil(card.margin / block) + 1) * block  # a tile ends on a whole block
        points = margin + labelled_blocks(card) * block
        return cls(margin, points, points + in_blocks(card.feature_reach) * block)
