"""The settings of a training run."""

import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PositiveFloat, PositiveInt, ValidationError

from pcseg.card import Feature, GridSize, PointClass, Strict
from pcseg.errors import PcsegError, explain

Labels = dict[int, list[str]]  # the classes that a code may stand for; none means "ignore"


class Survey(Strict):
    """What is special about the files in folders of one name."""

    labels: Labels = {}
    weight: PositiveFloat = 1
    credit: str = ""


class Config(Strict):
    arch: str = "kpconv-lite"
    network: dict[str, Any] = {}
    classes: list[PointClass] = []  # empty: one for each code in the data
    labels: Labels = {}
    surveys: dict[str, Survey] = {}
    features: list[Feature] = ["heights", "returns"]
    grid_size: GridSize = 0.5
    max_steps: PositiveInt | None = None
    max_minutes: PositiveFloat | None = None
    learning_rate: PositiveFloat = 0.01
    batch_cells: PositiveInt = 40_000
    crop_cells: PositiveInt = 5_000
    thinning: float = Field(4, ge=1)  # crops are made up to this many times sparser
    generated_share: float = Field(0, ge=0, lt=1)
    held_out_share: float = Field(0.1, ge=0, le=0.5)
    seed: int = Field(0, ge=0)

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
