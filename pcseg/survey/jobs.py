"""What a worker does for a survey, here or on another machine."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, Self

from pcseg.core.errors import PcsegError
from pcseg.core.paths import StrPath
from pcseg.core.progress import Advance, Notes, Progress
from pcseg.core.safe import check_new
from pcseg.io import ReadOptions, open_scan
from pcseg.io.faults import reading as reading_errors
from pcseg.model.card import Card
from pcseg.model.finding import SHIPPED, find_model, is_shipped
from pcseg.prediction.labelling import Labelling
from pcseg.prediction.options import Options
from pcseg.prediction.reading import scan_view
from pcseg.prediction.writing import Prediction, check_output, write_scan
from pcseg.runtime import Runner
from pcseg.runtime.loading import load_model
from pcseg.survey import manifest
from pcseg.survey.group import Group, OpenGroup
from pcseg.survey.workers import Here

Outcomes = Mapping[Path, Prediction | PcsegError]


class _Model(NamedTuple):
    """Names a model for any worker."""

    name: Path | str  # its file, or a shipped model, which lies wherever a worker has pcseg
    digest: str
    backend: str

    @property
    def path(self) -> Path:
        return SHIPPED[self.name] if isinstance(self.name, str) else self.name


@dataclass(frozen=True)
class Settings:
    model: _Model
    options: Options
    reading: ReadOptions
    overwrite: bool
    recipe: str  # the same for all runs that give the same outputs

    @classmethod
    def of(
        cls,
        model: StrPath | None,
        backend: str,
        options: Options,
        reading: ReadOptions,
        overwrite: bool,
    ) -> Self:
        if not (model is None or isinstance(model, str | os.PathLike)):
            raise PcsegError("Give a survey's model as a path, which each worker can load.")
        with reading_errors(path := find_model(model)):
            digest = hashlib.sha256(path.read_bytes()).hexdigest()
        plain = replace(options, extras=sorted(options.extras), threads=1)
        recipe = manifest.digest(version("pcseg"), digest, plain, replace(reading, temp_dir=None))
        name = path.stem if is_shipped(path) else path.absolute()
        return cls(_Model(name, digest, backend), options, reading, overwrite, recipe)


def card_of(settings: Settings, progress: Progress, *, remote: bool) -> Card:
    """Tells the remarks on the back end."""
    if remote:  # whose workers may have a GPU that this machine lacks
        progress.note("Back end: as each worker chooses")
        return load_model(settings.model.path, "cpu").card
    runner, notes = loaded(settings.model)
    for note in notes:
        progress.note(note)
    return runner.card


@lru_cache(1)
def loaded(model: _Model) -> tuple[Runner, list[str]]:
    """And the remarks on its back end."""
    notes = Notes()
    return load_model(model.path, model.backend, notes), notes.messages


def check_file(settings: Settings, card: Card, job: tuple[Path, Path], threads: int | None) -> None:
    source, target = job
    if not settings.overwrite:
        manifest.check_current(source, target, settings.recipe)
    with open_scan(source, settings.reading) as scan:
        check_output(scan, target, card, settings.options, overwrite=settings.overwrite)


def label_group(
    settings: Settings, advance: Advance, job: tuple[Group, dict[Path, Path]], threads: int | None
) -> tuple[Outcomes, list[str]]:
    """What became of each of the group's files that has a target, and the remarks."""
    (group, targets), (runner, _) = job, loaded(settings.model)
    options, recipe = replace(settings.options, threads=threads), settings.recipe
    share, stamps = len(targets) / len(group.paths), {}
    notes = Notes(advance, Reading=0.25 * share, Labelling=0.6 * len(targets), Writing=0.15)
    for source in targets:
        with suppress(OSError):  # its reading will say what is wrong
            stamps[source] = manifest.stamp(source)

    def publish(source: Path, draft: Path) -> None:
        target = targets[source]
        is_redone = manifest.is_finished(source, target, recipe)  # after a worker was lost
        check_new(target, overwrite=settings.overwrite or is_redone)
        manifest.record(stamps.get(source, []), target, draft, recipe)

    def write(labelling: Labelling, source: Path, threads: int | None) -> Prediction:
        return write_scan(
            files.scans[source], targets[source], files.parts[source], labelling,
            replace(options, threads=threads), notes, partial(publish, source),
        )  # fmt: skip

    with OpenGroup(group, runner, options, settings.reading) as files:
        files.read(partial(scan_view, options), targets, notes)
        outcomes: dict[Path, Prediction | PcsegError] = dict(files.faults)
        for sources, labelling in files.label(targets, notes):
            outcomes.update(Here(threads).map(partial(write, labelling), {s: s for s in sources}))
    return outcomes, notes.messages
