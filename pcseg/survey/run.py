"""Labelling files and folders as one survey."""

import hashlib
import os
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from pcseg.card import Card
from pcseg.errors import PcsegError
from pcseg.io import ReadOptions, Scan, open_scan
from pcseg.io.faults import reading as reading_errors
from pcseg.paths import Paths, StrPath, as_paths
from pcseg.prediction.files import Prediction, check_output, label_scan
from pcseg.prediction.labelling import check_options
from pcseg.prediction.loading import View, usual_view
from pcseg.prediction.options import Options
from pcseg.prediction.outputs import pair_with_outputs
from pcseg.progress import SILENT, Notes, Progress
from pcseg.runtime import Runner
from pcseg.runtime.loading import load_model, model_path
from pcseg.survey import manifest
from pcseg.survey.context import NO_CONTEXT, Context, contexts
from pcseg.survey.workers import open_workers


@dataclass(frozen=True)
class Survey:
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
) -> Survey:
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
    survey = Survey(card)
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
        shared = reading.temp_dir or (next(iter(targets.values())).parent if scheduler else None)
        with (
            contexts(
                targets, pending, card, _view, plan.reading, workers, progress, shared
            ) as near,
            progress.stage("Labelling", len(pending)) as advance,
        ):
            jobs = {path: (path, pending[path], near.get(path, NO_CONTEXT)) for path in pending}
            for source, outcome in workers.map(partial(_label, plan), jobs):
                advance(1)
                if isinstance(outcome, PcsegError):
                    fail(source, outcome)
                    continue
                survey.labelled[source], notes = outcome
                for note in (*notes, f"Wrote {targets[source]}"):
                    progress.note(note)
    return survey


def _plan(model: StrPath | None, backend: str, options: Options, reading: ReadOptions) -> _Plan:
    with reading_errors(path := model_path(model)):
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
    settings = replace(options, keep=sorted(options.keep), extras=sorted(options.extras), threads=1)
    facts = version("pcseg"), digest, settings, replace(reading, temp_dir=None)
    recipe = hashlib.sha256(repr(facts).encode(errors="backslashreplace")).hexdigest()
    # The shipped model lies wherever a worker has pcseg installed.
    return _Plan(
        _Model(path.absolute() if model else Path(), digest, backend), options, reading, recipe
    )


@lru_cache(1)
def _runner(model: _Model) -> Runner:
    return load_model(model.path if model.path.parts else None, model.backend)


def _view(scan: Scan, card: Card) -> View:
    return usual_view(card, las=scan.asprs, labelled=scan.has_labels)


def _check(
    plan: _Plan, card: Card, overwrite: bool, job: tuple[Path, Path], threads: int | None
) -> None:
    with open_scan(job[0], plan.reading) as scan:
        check_output(scan, job[1], card, plan.options, overwrite=overwrite)


def _label(
    plan: _Plan, job: tuple[Path, Path, Context], threads: int | None
) -> tuple[Prediction, list[str]]:
    (source, target, context), runner, notes = job, _runner(plan.model), Notes()
    options = replace(plan.options, threads=threads)
    with reading_errors(source):
        stamp = manifest.stamp(source)
    with open_scan(source, plan.reading) as scan:
        # The output was checked before the run. If it exists now, a lost worker wrote it.
        check_output(scan, target, runner.card, options, overwrite=True)
        around = context.clouds(runner.card, notes)
        prediction = label_scan(scan, target, around, runner, options, notes)
    manifest.record(stamp, target, plan.recipe)
    return prediction, notes.messages
