"""The settings of a training run."""

import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from pcseg.card import Feature, GridSize, PointClass, Strict, Task
from pcseg.errors import PcsegError, explain

Labels = dict[int, list[str]]  # the classes that a code may stand for; none means "ignore"


class Survey(Strict):
    """What is special about the files in folders of one name."""

    labels: Labels = {}
    weight: PositiveFloat = 1
    credit: str = ""


class Config(Strict):
    task: Task = "segment"
    arch: str | None = None  # default: by the task
    network: dict[str, Any] = {}
    classes: list[PointClass] = []  # default: one for each code in the data
    labels: Labels = {}
    surveys: dict[str, Survey] = {}
    features: list[Feature] | None = None  # default: by the task
    grid_size: GridSize | None = None  # default: by the task
    max_steps: PositiveInt | None = None
    max_minutes: PositiveFloat | None = None
    learning_rate: PositiveFloat = 0.01
    batch_cells: PositiveInt = 20_000
    crop_cells: PositiveInt = 3_500
    input_dropout: float = Field(default=0, ge=0, lt=1)  # the highest share of points dropped
    thinning: float = Field(default=4, ge=1)  # most crops are made up to this many times sparser
    twins_from: NonNegativeInt | None = None  # the step from which crops come in pairs
    generated_share: float = Field(default=0, ge=0, lt=1)
    hall_share: float = Field(default=0, ge=0, lt=1)
    held_out_share: float = Field(default=0.1, ge=0, le=0.5)
    seed: int = Field(default=0, ge=0, lt=2**31)

    @property
    def architecture(self) -> str:
        return self.arch or {"segment": "kpconv-lite", "classify": "pointnet2-ssg"}[self.task]

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
        except ValidationError as error:
            raise PcsegError(f"{path}: {explain(error)}.") from error
        except (OSError, ValueError) as error:
            raise PcsegError(f"{path} cannot be read as a UTF-8 TOML file: {error}.") from error

    def overridden(self, **changes: Any) -> Self:
        """A copy with the changes that are not None."""
        given = {key: value for key, value in changes.items() if value is not None}
        try:
            return self.model_validate(self.model_dump() | given)
        except ValidationError as error:
            raise PcsegError(f"{explain(error)}.") from error
