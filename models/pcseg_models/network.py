"""What every network takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn


class Settings(BaseModel):
    """The choices that a user can make about one architecture."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @property
    def levels(self) -> int:
        """How many levels of the grid pyramid the network reads."""
        raise NotImplementedError


@dataclass(frozen=True)
class Problem:
    """What the data decides."""

    cell_features: int
    point_features: int
    classes: int
    grid_size: float


class Level(NamedTuple):
    """One level of the grid pyramid, for several clouds laid end to end."""

    points: Tensor
    features: Tensor
    splits: Tensor  # the row at which each cloud starts, then the total
    parents: Tensor  # the cell that holds each point to label, or each cell of the level below


class Network(nn.Module):
    """Gives the logits of each point, from a pyramid of cells and the points' own features."""

    settings_type: ClassVar[type[Settings]]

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
