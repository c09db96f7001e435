"""The model card: all that pcseg must know to feed a network and to read its answer."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pcseg.core import asprs
from pcseg.core.errors import PcsegError
from pcseg.model.features import (
    FEATURES,
    FIELD_COLUMNS,
    OFFSET_COLUMNS,
    SHAPE_COLUMNS,
    After,
    Before,
    Feature,
)
from pcseg.model.migration import from_format_1
from pcseg.model.roles import Role, role_of

FORMAT_VERSION = 2
TILE_POINTS = 500_000
MOST_CLASSES = 64  # a set of classes is a 64-bit mask in training

_FINEST_AIRBORNE_GRID = 0.4  # metres
_DENSEST_AIRBORNE = 100  # points per m2

Task = Literal["segment", "classify"]  # a class for each point, or one for a whole cloud
Code = Annotated[int, Field(ge=0, lt=2**31)]
GridSize = Annotated[float, Field(ge=0.001, le=100)]


class Strict(BaseModel):
    """Unknown keys are refused, so that a misspelt setting cannot pass unnoticed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class PointClass(Strict):
    """All of `codes` are read as this class, and the first is written.

    With `height_limits`, the codes are instead bands of height above the ground, lowest first.
    """

    name: str = Field(min_length=1)
    codes: list[Code] = Field(min_length=1)
    role: Role | None = None  # a card has one for each class; a config may leave it open
    height_limits: list[float] = []
    least_odds: float = Field(default=1, ge=1)  # against the next best class, to be chosen
    surveyed: bool = False  # LAS points that come with its codes keep them

    @model_validator(mode="after")
    def _limits_separate_the_codes(self) -> Self:
        limits = self.height_limits
        if limits and (len(limits) != len(self.codes) - 1 or limits != sorted(limits)):
            raise ValueError("height_limits must rise and be one fewer than the codes")
        return self

    def with_role(self, *, las: bool) -> Self:
        role = self.role or role_of(self.name, self.codes[0], las=las)
        return self.model_copy(update={"role": role})


class InputField(Strict):
    """A field of the file that the network reads, and its usual values."""

    name: str
    centre: float
    spread: float = Field(gt=0)


class Domain(Strict):
    """The scans that a model learnt from."""

    least_density: float  # points per m2, after thinning
    most_density: float
    least_width: float  # metres


class Card(Strict):
    format_version: Literal[2] = 2
    task: Task = "segment"
    architecture: str
    settings: dict[str, Any] = {}
    classes: list[PointClass] = Field(min_length=2, max_length=MOST_CLASSES)
    features: list[Feature]
    fields: list[InputField] = []
    before: list[Before] = []
    after: list[After] = []
    grid_size: GridSize  # metres
    levels: int = Field(ge=1, le=8)  # of the pyramid, whose grid doubles at each
    margin: float = Field(ge=0)  # metres of context around a tile
    tile_points: int = Field(default=TILE_POINTS, ge=1)  # roughly the most in a tile
    training_data: list[str] = []
    domain: Domain | None = None

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, card: Any) -> Any:
        is_old = isinstance(card, dict) and card.get("format_version") == 1
        return from_format_1(card) if is_old else card

    @property
    def codes(self) -> list[int]:
        return [code for point_class in self.classes for code in point_class.codes]

    @property
    def inputs(self) -> list[str]:
        return ["coordinates", *self.features, *(field.name for field in self.fields)]

    @property
    def feature_columns(self) -> int:
        columns = sum(FEATURES[name].columns for name in self.features)
        return columns + FIELD_COLUMNS * len(self.fields)

    @property
    def feature_reach(self) -> int:
        """In cells."""
        return max((FEATURES[name].reach for name in self.features), default=0)

    @property
    def input_widths(self) -> tuple[int, int]:
        """How many features a cell has, and how many a point has."""
        return SHAPE_COLUMNS + self.feature_columns, OFFSET_COLUMNS + self.feature_columns

    @property
    def is_airborne(self) -> bool:
        sparse = self.domain is not None and self.domain.least_density <= _DENSEST_AIRBORNE
        return sparse and self.grid_size >= _FINEST_AIRBORNE_GRID

    def classes_of(self, *roles: Role) -> list[int]:
        """The numbers of the classes that have one of these roles."""
        return [number for number, c in enumerate(self.classes) if c.role in roles]

    def code_names(self, *, las: bool) -> Callable[[int], str]:
        """`las` says whether the codes that are not the model's follow the LAS convention."""
        names = {
            code: asprs.name_of(code) if c.height_limits else c.name
            for c in self.classes
            for code in c.codes
        }
        return lambda code: names.get(code) or asprs.name_of(code, asprs=las)

    @model_validator(mode="after")
    def _classes_are_distinct(self) -> Self:
        names = {point_class.name for point_class in self.classes}
        if len(set(self.codes)) < len(self.codes) or len(names) < len(self.classes):
            raise ValueError("two classes share a code or a name")
        return self

    @model_validator(mode="after")
    def _objects_have_no_terrain(self) -> Self:
        if self.task == "classify" and "heights" in self.features:
            raise ValueError("a clipped object has no terrain, so leave heights out of features")
        return self


def from_a_later_release(path: Path) -> PcsegError:
    """For a file that is whole, and yet holds what this release does not know."""
    return PcsegError(f"{path} was made by a newer pcseg. Upgrade pcseg to use it.")


def check_format(path: Path, card: str) -> None:
    """A later format may differ in anything, even in how its file proves to be whole."""
    if json.loads(card)["format_version"] > FORMAT_VERSION:
        raise from_a_later_release(path)
