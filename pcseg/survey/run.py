"""Labelling files and folders as one survey."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from pcseg.core.errors import PcsegError
from pcseg.core.paths import Paths, StrPath, as_paths
from pcseg.core.progress import SILENT, Advance, Notes, Progress, unobserved
from pcseg.io import ReadOptions, open_scan
from pcseg.io.faults import reading as reading_errors
from pcseg.model.card import Card
from pcseg.model.finding import find_model, is_shipped
from pcseg.prediction.labelling import Labelling, check_options
from pcseg.prediction.options import Options
from pcseg.prediction.outputs import pair_with_outputs
from pcseg.prediction.reading import scan_view
from pcseg.prediction.writing import Prediction, check_output, write_scan
from pcseg.runtime import Runner
from pcseg.runtime.loading import load_model
from pcseg.survey import manifest
from pcseg.survey.group import Group, OpenGroup
from pcseg.survey.planning import groups, in_shared_metres
from pcseg.survey.workers import Here, open_workers


@dataclass(frozen=True)
class SurveyResult:
    """What became of each input."""

    card: Card  # of the model
    labelled: dict[Path, Prediction] = field(default_factory=dict)
    skipped: list[Path] = field(default_factory=list)  # finished by an earlier run
    failed: dict[Path, str] = field(default_factory=dict)  # with the cause


class _Model(NamedTuple):
    """Names a model for any worker."""

    path: Path
    digest: str
    backend: str


@dataclass(frozen=True)
class _Plan:
    model: _Model
    options: Options
    reading: ReadOptions
    recipe: str


def predict_survey(
    inputs: Paths,
    output: StrPath | None = None,
    *,
    model: StrPath | None = None,
    backend: str = "auto",
    overwrite: bool = False,
    scheduler: str | None = None,
    options: Options = Options(),
    reading: ReadOptions = ReadOptions(),
    progress: Progress = SILENT,
) -> SurveyResult:
    """Label files and folders, each file with the context of those that adjoin it.

    A bad file is listed in the result, and does not stop the others.
    """
    if not (model is None or isinstance(model, str | os.PathLike)):
        raise PcsegError("Give a survey's model as a path, which each worker can load.")
    plan = _plan(model, backend, options, reading)
    # The workers of a cluster may have a GPU that this machine lacks.
    runner = load_model(model, "cpu") if scheduler else _runner(plan.model)
    progress.note(f"Back end: {'as each worker chooses' if scheduler else runner.name}")
    check_options(card := runner.card, options)
    plan = replace(plan, reading=reading.for_model(card))
    targets = dict(pair_with_outputs(manifest.without_outputs(as_paths(inputs)), output))
    survey = SurveyResult(card)
    if scheduler:
        targets = {source.absolute(): target.absolute() for source, target in targets.items()}

    def fail(path: Path, error: PcsegError) -> None:
        survey.failed[path] = str(error)
        progress.note(f"Error: {error}")

    with open_workers(scheduler, options.threads) as workers:
        pending = dict(targets)
        for source, target in targets.items():
            if not overwrite and manifest.is_finished(source, target, plan.recipe):
                survey.skipped.append(source)
                del pending[source]
        checks = {source: (source, target) for source, target in pending.items()}
        for source, fault in workers.map(partial(_check, plan, card, overwrite), checks):
            if fault:
                fail(source, fault)
                del pending[source]
        view_of = partial(scan_view, options)
        if pending:
            plan = replace(plan, reading=in_shared_metres(targets, plan.reading, workers, progress))
        shared = reading.temp_dir or (next(iter(targets.values())).parent if scheduler else None)
        with (
            groups(
                targets, pending, card, view_of, plan.reading, workers, progress, shared
            ) as planned,
            progress.stage("Labelling", len(pending)) as advance,
        ):
            jobs = {
                group.paths: (
                    group,
                    {path: pending[path] for path in group.paths if path in pending},
                )
                for group in planned
            }
            work = partial(_label, plan, unobserved if scheduler else advance)
            for paths, result in workers.map(work, jobs):
                wanted = jobs[paths][1]
                advance(len(wanted) if scheduler else 0)
                outcomes, notes = (
                    (dict.fromkeys(wanted, result), [])
                    if isinstance(result, PcsegError)
                    else result
                )
                for note in notes:
                    progress.note(note)
                for source in wanted:
                    if isinstance(outcome := outcomes[source], PcsegError):
                        fail(source, outcome)
                    else:
                        survey.labelled[source] = outcome
                        progress.note(f"Wrote {targets[source]}")
    return survey


def _plan(model: StrPath | None, backend: str, options: Options, reading: ReadOptions) -> _Plan:
    with reading_errors(path := find_model(model)):
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
    settings = replace(options, keep=sorted(options.keep), extras=sorted(options.extras), threads=1)
    facts = version("pcseg"), digest, settings, replace(reading, temp_dir=None)
    recipe = hashlib.sha256(repr(facts).encode(errors="backslashreplace")).hexdigest()
    # The shipped model lies wherever a worker has pcseg installed.
    return _Plan(
        _Model(Path(path.stem) if is_shipped(path) else path.absolute(), digest, backend),
        options,
        reading,
        recipe,
    )


@lru_cache(1)
def _runner(model: _Model) -> Runner:
    return load_model(model.path, model.backend)


def _check(
    plan: _Plan, card: Card, overwrite: bool, job: tuple[Path, Path], threads: int | None
) -> None:
    with open_scan(job[0], plan.reading) as scan:
        check_output(scan, job[1], card, plan.options, overwrite=overwrite)


def _label(
    plan: _Plan, advance: Advance, job: tuple[Group, dict[Path, Path]], threads: int | None
) -> tuple[Mapping[Path, Prediction | PcsegError], list[str]]:
    """What became of each of the group's files that has a target, and the remarks."""
    (group, targets), runner = job, _runner(plan.model)
    options = replace(plan.options, threads=threads)
    share, stamps = len(targets) / len(group.paths), {}
    notes = Notes(advance, Reading=0.25 * share, Labelling=0.6 * len(targets), Writing=0.15)
    for source in targets:
        with reading_errors(source):
            stamps[source] = manifest.stamp(source)

    def write(labelling: Labelling, source: Path, threads: int | None) -> Prediction:
        scan, parts, target = files.scans[source], files.parts[source], targets[source]
        done = write_scan(scan, target, parts, labelling, replace(options, threads=threads), notes)
        manifest.record(stamps[source], target, plan.recipe)
        return done

    with OpenGroup(group, runner, options, plan.reading) as files:
        files.read(partial(scan_view, options), targets, notes)
        outcomes: dict[Path, Prediction | PcsegError] = dict(files.faults)
        for sources, labelling in files.label(targets, notes):
            outcomes.update(Here(threads).map(partial(write, labelling), {s: s for s in sources}))
    return outcomes, notes.messages
