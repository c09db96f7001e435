"""The model card: all that pcseg must know to feed a network and to read its answer."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pcseg.errors import PcsegError

TILE_POINTS = 500_000
MOST_CLASSES = 64  # a set of classes is a 64-bit mask in training

Task = Literal["segment", "classify"]  # a class for each point, or one for a whole cloud
Feature = Literal["heights", "returns"]
Code = Annotated[int, Field(ge=0, lt=2**31)]
GridSize = Annotated[float, Field(ge=0.001, le=100)]


class Strict(BaseModel):
    """Unknown keys are refused, so that a misspelt setting cannot pass unnoticed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class PointClass(Strict):
    """All of `codes` are read as this class, and the first is written.

    With `height_limits`, the codes are instead bands of height above the ground, lowest first.
    """

    name: str
    codes: list[Code] = Field(min_length=1)
    height_limits: list[float] = []

    @model_validator(mode="after")
    def _limits_separate_the_codes(self) -> Self:
        limits = self.height_limits
        if limits and (len(limits) != len(self.codes) - 1 or limits != sorted(limits)):
            raise ValueError("height_limits must rise and be one fewer than the codes")
        return self


class Card(Strict):
    format_version: Literal[1] = 1
    task: Task = "segment"
    architecture: str
    settings: dict[str, Any] = {}
    classes: list[PointClass] = Field(min_length=2, max_length=MOST_CLASSES)
    features: list[Feature]
    grid_size: GridSize  # metres
    levels: int = Field(ge=1, le=8)  # of the pyramid, whose grid doubles at each
    margin: float = Field(ge=0)  # metres of context around a tile
    tile_points: int = Field(default=TILE_POINTS, ge=1)  # roughly the most in a tile
    training_data: list[str] = []

    @classmethod
    def stored_in(cls, path: Path, text: str) -> Self:
        """Raises `ValueError` if the text is not a card."""
        stored = json.loads(text)
        if isinstance(stored, dict) and stored.get("format_version") in range(2, 100):
            raise PcsegError(f"{path} was made by a newer pcseg. Upgrade pcseg to use it.")
        return cls.model_validate(stored)

    @property
    def codes_by_name(self) -> dict[str, list[int]]:
        return {point_class.name: point_class.codes for point_class in self.classes}

    @property
    def codes(self) -> list[int]:
        return [code for point_class in self.classes for code in point_class.codes]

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
