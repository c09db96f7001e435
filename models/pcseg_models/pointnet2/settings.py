"""What a user can choose about PointNet++."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from pcseg_models.network import Choices, Settings
from pcseg_models.pooling import Pooling

Widths = Annotated[list[PositiveInt], Field(min_length=1)]


class Branch(Choices):
    """One PointNet over each region."""

    widths: Widths
    radius: PositiveFloat = 16  # in cells; also the unit of the offsets
    neighbours: int = Field(default=32, ge=1, le=1024)
    raw: bool = False  # read the cells themselves, and not the level below
    after_pooling: list[PositiveInt] = []


class Abstraction(Choices):
    """Branches that share their centres, and whose results are joined."""

    stride: PositiveInt = 4  # points of the level below for each centre
    branches: list[Branch] = Field(min_length=1)


class PointNetSettings(Settings):
    abstractions: list[Abstraction] = Field(min_length=1)
    whole_cloud: list[Branch] = []  # a last abstraction, with each cloud as one region
    depth: PositiveInt | None = None  # use only this many of the abstractions
    width: PositiveFloat = 1  # multiplies every width
    grouping: Literal["ball", "nearest"] = "ball"
    pooling: Pooling = "max"
    offsets: bool = True
    head: list[PositiveInt] = [128]
    dropout: float = Field(0.5, ge=0, lt=1)

    @property
    def levels(self) -> int:
        return 1

    @property
    def tile_cells(self) -> int:
        return 100_000

    def scaled(self, widths: Iterable[int]) -> list[int]:
        return [max(1, round(width * self.width)) for width in widths]

    @model_validator(mode="after")
    def _depth_exists(self) -> Self:
        if self.depth and self.depth > len(self.abstractions):
            raise ValueError(f"depth cannot exceed the {len(self.abstractions)} abstractions")
        return self


class SegmenterSettings(PointNetSettings):
    decoder: list[Widths] = [[128, 128, 128], [256, 128], [256, 256], [256, 256]]  # finest first

    @model_validator(mode="after")
    def _every_level_is_decoded(self) -> Self:
        if len(self.decoder) < len(self.abstractions[: self.depth]):
            raise ValueError("decoder needs one list of widths for each abstraction")
        return self


class ClassifierSettings(PointNetSettings):
    whole_cloud: list[Branch] = Field([Branch(widths=[256, 512, 1024])], min_length=1)
    head: list[PositiveInt] = [512, 256]
