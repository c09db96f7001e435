"""The model card: all that pcseg must know to feed a network and to read its answer."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pcseg import asprs
from pcseg.errors import PcsegError

TILE_POINTS = 500_000
MOST_CLASSES = 64  # a set of classes is a 64-bit mask in training
NOISE = "noise"  # the name of the class that learns from made-up strays

Task = Literal["segment", "classify"]  # a class for each point, or one for a whole cloud
Feature = Literal["heights", "returns", "walls"]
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
    height_limits: list[float] = []
    least_odds: float = Field(default=1, ge=1)  # against the next best class, to be chosen

    @model_validator(mode="after")
    def _limits_separate_the_codes(self) -> Self:
        limits = self.height_limits
        if limits and (len(limits) != len(self.codes) - 1 or limits != sorted(limits)):
            raise ValueError("height_limits must rise and be one fewer than the codes")
        return self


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
    format_version: Literal[1] = 1
    task: Task = "segment"
    architecture: str
    settings: dict[str, Any] = {}
    classes: list[PointClass] = Field(min_length=2, max_length=MOST_CLASSES)
    features: list[Feature]
    fields: list[InputField] = []
    grid_size: GridSize  # metres
    levels: int = Field(ge=1, le=8)  # of the pyramid, whose grid doubles at each
    margin: float = Field(ge=0)  # metres of context around a tile
    tile_points: int = Field(default=TILE_POINTS, ge=1)  # roughly the most in a tile
    training_data: list[str] = []
    domain: Domain | None = None

    @classmethod
    def stored_in(cls, path: Path, text: str) -> Self:
        """Raises `ValueError` if the text is not a card."""
        stored = json.loads(text)
        if isinstance(stored, dict) and stored.get("format_version") in range(2, 100):
            raise PcsegError(f"{path} was made by a newer pcseg. Upgrade pcseg to use it.")
        return cls.model_validate(stored)

    @property
    def codes(self) -> list[int]:
        return [code for point_class in self.classes for code in point_class.codes]

    @property
    def inputs(self) -> list[str]:
        return ["coordinates", *self.features, *(field.name for field in self.fields)]

    @property
    def codes_besides_noise(self) -> list[int]:
        """Outside LAS, 7 and 18 are noise only if the model has no other use for them."""
        return [code for c in self.classes if c.name != NOISE for code in c.codes]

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
