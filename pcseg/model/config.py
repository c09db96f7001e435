"""The settings of a training run."""

from typing import Annotated, Any, Self

import tomli_w
from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from pcseg.core.errors import PcsegError, explain
from pcseg.core.fields import OF_ANY_DEPTH, plain_name
from pcseg.model.card import GridSize, Strict, Task
from pcseg.model.class_map import ClassMap
from pcseg.model.features import After, Before, Feature

Share = Annotated[float, Field(ge=0, le=1)]

FILE_NAME = "config.toml"


class Pasting(Strict):
    """The share of crops that get each kind of thing pasted on. For airborne scans."""

    buildings: Share = 0
    earthworks: Share = 0
    halls: Share = 0
    high_rises: Share = 0
    light_roofs: Share = 0
    overpasses: Share = 0
    thickets: Share = 0
    water: Share = 0
    wires: Share = 0
    yards: Share = 0


class Config(ClassMap):
    """What is None, and the classes if there are none, are chosen from the data."""

    task: Task = "segment"
    arch: str | None = None
    network: dict[str, Any] = {}
    features: list[Feature] | None = None
    fields: list[str] | None = None
    before: list[Before] | None = None
    after: list[After] | None = None
    grid_size: GridSize | None = None
    max_steps: PositiveInt | None = None
    max_minutes: PositiveFloat | None = None
    learning_rate: PositiveFloat | None = None
    batch_cells: PositiveInt = 20_000
    crop_cells: PositiveInt | None = None
    input_dropout: float = Field(default=0, ge=0, lt=1)  # the highest share of points dropped
    thinning: float = Field(default=4, ge=1)  # most crops are made up to this many times sparser
    twins_from: NonNegativeInt | None = None  # the step from which crops come in pairs
    generated_share: float = Field(default=0, ge=0, lt=1)
    pasting: Pasting = Pasting()
    retain: bool = False  # whether the model of --from teaches what the labels leave open
    rehearsal: float | None = Field(default=None, ge=0, lt=1)  # of crops, that it alone teaches
    held_out_share: float = Field(default=0.1, ge=0, le=0.5)
    seed: int = Field(default=0, ge=0, lt=2**31)

    @field_validator("fields")
    @classmethod
    def _spelt_one_way(cls, names: list[str] | None) -> list[str] | None:
        plain = {plain_name(name): name for name in names or ()}
        return names and [key if key in OF_ANY_DEPTH else name for key, name in plain.items()]

    @property
    def architecture(self) -> str:
        return self.arch or {"segment": "kpconv-lite", "classify": "pointnet2-ssg"}[self.task]

    def overridden(self, **changes: Any) -> Self:
        """A copy with the changes that are not None."""
        given = {key: value for key, value in changes.items() if value is not None}
        try:
            return self.model_validate(self.model_dump() | given)
        except ValidationError as error:
            raise PcsegError(f"{explain(error)}.") from error

    def completed(self, **choices: Any) -> Self:
        """A copy with these choices wherever it leaves one open."""
        empty: dict[str, Any] = {"classes": [], "network": {}}
        return self.overridden(
            **{k: v for k, v in choices.items() if getattr(self, k) == empty.get(k)}
        )

    def to_toml(self) -> str:
        settings = self.model_dump(mode="json", exclude_none=True)
        settings["classes"] = [c.model_dump(exclude_defaults=True) for c in self.classes]
        return tomli_w.dumps(settings)
