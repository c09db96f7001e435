"""What a user can choose about KP-FCNN and KP-CNN. The defaults are the paper's."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator
from torch import Tensor

from pcseg_models.network import Level, Settings
from pcseg_plugins import torch_ops

SHELL = 1.5  # the mean radius of the outer kernel points, in sigmas

_MOST_NEIGHBOURS = 512
_NEIGHBOURS_PER_SQUARED_RADIUS = 5  # in cells; a little more than a flat surface has


def neighbours_within(radius: float, count: int, queries: Level, supports: Level) -> Tensor:
    clouds = queries.points, supports.points, queries.splits, supports.splits
    return torch_ops.ball_query(*clouds, radius=radius, count=count)


class RigidSettings(Settings):
    width: int = Field(64, ge=2)  # of the stem; the levels have 2, 4, 8... times as many channels
    depth: int = Field(5, ge=1, le=8)
    blocks: int = Field(1, ge=1)  # residual ones in each level, besides the way down
    down: Literal["strided", "max-pool"] = "strided"
    kernel_points: int = Field(15, ge=1, le=128)
    sigma: PositiveFloat = 1  # in cells of each level
    neighbours: list[Annotated[int, Field(ge=1, le=_MOST_NEIGHBOURS)]] = []  # a cap for each level
    uncut_share: float = Field(0.8, gt=0, le=1)  # of the neighbourhoods, by a calibrated cap
    deformable_blocks: NonNegativeInt = 0  # counted from the end of the encoder
    deformable_radius: PositiveFloat = 5  # in cells of each level
    modulated: bool = False
    regularisation: NonNegativeFloat = 0.1
    dropout: float = Field(0, ge=0, lt=1)

    @property
    def levels(self) -> int:
        return self.depth

    @property
    def tile_cells(self) -> int:
        return 200_000

    def deforms(self, level: int) -> list[bool]:
        """For each of a level's blocks, with the strided one last."""
        per_level = self.blocks + (self.down == "strided")
        total = per_level * (self.depth - 1) + self.blocks
        places = range(total)[level * per_level : (level + 1) * per_level]
        return [place >= total - self.deformable_blocks for place in places]

    def radius(self, level: int) -> float:
        """Of the level's neighbourhoods, in its own cells."""
        return self.deformable_radius if any(self.deforms(level)) else (SHELL + 1) * self.sigma

    def cap(self, level: int) -> int:
        guess = int(_NEIGHBOURS_PER_SQUARED_RADIUS * self.radius(level) ** 2) + 1
        return self.neighbours[level] if self.neighbours else min(guess, _MOST_NEIGHBOURS)

    def calibrated(self, pyramids: Sequence[list[Level]], grid_size: float) -> Self:
        def cap(level: int) -> int:
            radius = self.radius(level) * grid_size * 2**level
            cells = [pyramid[level] for pyramid in pyramids]
            found = (neighbours_within(radius, _MOST_NEIGHBOURS, own, own) for own in cells)
            counts = torch.cat([(neighbours >= 0).sum(dim=1) for neighbours in found])
            return int(counts.float().quantile(self.uncut_share, interpolation="higher"))

        if self.neighbours or not any(len(pyramid[0].points) for pyramid in pyramids):
            return self
        return self.model_copy(update={"neighbours": [cap(level) for level in range(self.depth)]})

    @model_validator(mode="after")
    def _one_cap_per_level(self) -> Self:
        if self.neighbours and len(self.neighbours) != self.depth:
            raise ValueError(f"neighbours needs one cap for each of the {self.depth} levels")
        return self


class DeformableSettings(RigidSettings):
    deformable_blocks: NonNegativeInt = 5


class RigidObjectSettings(RigidSettings):
    dropout: float = Field(0.5, ge=0, lt=1)


class DeformableObjectSettings(RigidObjectSettings):
    deformable_blocks: NonNegativeInt = 5
