"""What the codes of a data set stand for. Training and scoring read the same TOML tables."""

import tomllib
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Self

from pydantic import ConfigDict, PositiveFloat, ValidationError, model_validator

from pcseg.core.errors import PcsegError, explain
from pcseg.model.card import PointClass, Strict

Meanings = dict[int, list[str]]  # the classes that a code may stand for; none means "ignore"


class SurveySettings(Strict):
    """What is special about the files in and below folders of one name."""

    labels: Meanings = {}
    weight: PositiveFloat = 1
    credit: str = ""


class ClassMap(Strict):
    classes: list[PointClass] = []
    labels: Meanings = {}
    surveys: dict[str, SurveySettings] = {}

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
        except ValidationError as error:
            raise PcsegError(f"{path}: {explain(error)}.") from error
        except (OSError, ValueError) as error:
            raise PcsegError(f"{path} cannot be read as a UTF-8 TOML file: {error}.") from error

    def survey_of(self, path: Path) -> str:
        """The nearest folder above the file that is described, or else its own."""
        folders = [folder.name for folder in path.absolute().parents]
        return next((name for name in folders if name in self.surveys), folders[0])

    def labels_of(self, survey: str) -> Meanings:
        """The codes that are given a meaning outright."""
        return self.labels | self.surveys.get(survey, SurveySettings()).labels

    def meanings(self, survey: str = "") -> Meanings:
        """The classes that each code may stand for in a survey."""
        own = {code: [c.name] for c in self.classes for code in c.codes}
        meanings = own | self.labels_of(survey)
        known = [point_class.name for point_class in self.classes]
        if unknown := {name for names in meanings.values() for name in names} - set(known):
            raise PcsegError(
                f"The labels name {min(unknown)!r}, which is not one of the classes: "
                f"{', '.join(known) or 'the file has no [[classes]]'}."
            )
        return meanings

    def absent_surveys(self, paths: Iterable[Path]) -> list[str]:
        return sorted(set(self.surveys) - set(map(self.survey_of, paths)))

    def check_surveys(self, paths: Collection[Path]) -> None:
        if unknown := self.absent_surveys(paths):
            folders = set(map(self.survey_of, paths))
            raise PcsegError(
                f"The survey {min(unknown)!r} is described, but no file is in a folder "
                f"of that name. The folders are {', '.join(sorted(folders))}."
            )


class AnyClassMap(ClassMap):
    """Passes over other keys, so that a run's config can serve."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="after")
    def _has_no_slip(self) -> Self:
        for key in self.model_extra or ():
            if meant := get_close_matches(key.lower(), ClassMap.model_fields, cutoff=0.8):
                raise ValueError(f"write {meant[0]!r} for {key!r}")
        return self
