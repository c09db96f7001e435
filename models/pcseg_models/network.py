"""What every network takes and gives."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn


class Level(NamedTuple):
    """One level of the grid pyramid, for several clouds laid end to end."""

    points: Tensor
    features: Tensor
    splits: Tensor  # the row at which each cloud starts, then the total
    parents: Tensor  # the cell that holds each point to label, or each cell of the level below


def first_axis(name: str) -> str:
    """What the rows of a network's input count. Inputs with the same answer are equally long."""
    if name in ("point_features", "parents0"):
        return "points"
    field = name.rstrip(string.digits)
    level = int(name.removeprefix(field))
    return "splits" if field == "splits" else f"cells{level - (field == 'parents')}"


class Choices(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Settings(Choices):
    """The choices that a user can make about one architecture."""

    @property
    def levels(self) -> int:
        """How many levels of the grid pyramid the network reads."""
        raise NotImplementedError

    @property
    def tile_cells(self) -> int | None:
        """The most cells that a tile should hold, if the usual number needs too much memory."""
        return None

    def calibrated(self, pyramids: Sequence[list[Level]], grid_size: float) -> Self:
        """These settings, with whatever the user left open taken from samples of the data."""
        return self


@dataclass(frozen=True)
class Problem:
    """What the data decides."""

    cell_features: int
    point_features: int
    classes: int
    grid_size: float


class Network(nn.Module):
    """Gives the logits of each point or cloud, from a pyramid of cells and the points' features."""

    settings_type: ClassVar[type[Settings]]
    # Whether the features come last in every layer that reads them, so that more can be added.
    takes_more_features: ClassVar[bool] = False

    def __init__(self, problem: Problem, settings: Any) -> None:
        super().__init__()
        self.levels = settings.levels

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        pyramid = [
            Level(*(inputs[f"{name}{number}"] for name in Level._fields))
            for number in range(self.levels)
        ]
        return self.logits(pyramid, inputs["point_features"])

    def logits(self, pyramid: list[Level], point_features: Tensor) -> Tensor:
        raise NotImplementedError

    def regulariser(self) -> Tensor | float:
        """What the last forward pass in training adds to the loss."""
        return 0.0

    def learning_rate_scales(self) -> dict[str, float]:
        """The parameters, by name, that learn at another rate than the rest."""
        return {}
