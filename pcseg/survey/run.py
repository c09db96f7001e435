"""Labelling files and folders as one survey."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pcseg.core.errors import CannotWrite, PcsegError
from pcseg.core.paths import Paths, StrPath, as_paths
from pcseg.core.progress import SILENT, Progress, unobserved
from pcseg.io import ReadOptions
from pcseg.model.card import Card
from pcseg.prediction.labelling import check_options
from pcseg.prediction.options import Options
from pcseg.prediction.outputs import pair_with_outputs
from pcseg.prediction.reading import scan_view
from pcseg.prediction.writing import Prediction
from pcseg.survey import manifest
from pcseg.survey.jobs import Settings, card_of, check_file, label_group
from pcseg.survey.planning import groups, in_shared_metres
from pcseg.survey.remarks import tell_once
from pcseg.survey.workers import Workers, open_workers


@dataclass(frozen=True)
class SurveyResult:
    """What became of each input."""

    card: Card  # of the model
    labelled: dict[Path, Prediction] = field(default_factory=dict)
    skipped: list[Path] = field(default_factory=list)  # finished by an earlier run
    failed: dict[Path, str] = field(default_factory=dict)  # with the cause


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
    settings = Settings.of(model, backend, options, reading, overwrite)
    check_options(card := card_of(settings, progress, remote=bool(scheduler)), options)
    settings = replace(settings, reading=reading.for_model(card))
    targets = dict(pair_with_outputs(manifest.without_outputs(as_paths(inputs)), output))
    if scheduler:
        targets = {source.absolute(): target.absolute() for source, target in targets.items()}

    survey = SurveyResult(card)
    if not overwrite:
        survey.skipped.extend(
            s for s in targets if manifest.is_finished(s, targets[s], settings.recipe)
        )
    pending = {source: targets[source] for source in sorted(targets.keys() - survey.skipped)}
    with open_workers(scheduler, options.threads, progress) as workers:
        outcomes = _label(targets, pending, card, settings, workers, bool(scheduler), progress)
        for source, outcome in outcomes:
            if isinstance(outcome, PcsegError):
                survey.failed[source] = str(outcome)
                progress.note(f"Error: {outcome}")
            else:
                survey.labelled[source] = outcome
                progress.note(f"Wrote {outcome.output}")
    return survey


def _label(
    targets: dict[Path, Path],
    pending: dict[Path, Path],
    card: Card,
    settings: Settings,
    workers: Workers,
    remote: bool,
    progress: Progress,
) -> Iterator[tuple[Path, Prediction | PcsegError]]:
    """Every pending file is checked before the first is labelled."""
    checks = {source: (source, target) for source, target in pending.items()}
    for source, fault in workers.map(partial(check_file, settings, card), checks):
        if fault:
            del pending[source]
            yield source, fault
    if not pending:
        return
    reading = in_shared_metres(targets, settings.reading, workers, progress)
    folder = reading.temp_dir or (next(iter(pending.values())).parent if remote else None)
    view_of = partial(scan_view, settings.options)
    with (
        groups(targets, pending, card, view_of, reading, workers, progress, folder) as planned,
        progress.stage("Labelling", len(pending)) as advance,
    ):
        jobs = {g.paths: (g, {p: pending[p] for p in g.paths if p in pending}) for g in planned}
        work = partial(
            label_group, replace(settings, reading=reading), unobserved if remote else advance
        )
        for paths, result in workers.map(work, jobs):
            _, wanted = jobs[paths]
            advance(len(wanted) if remote else 0)
            if isinstance(result, CannotWrite):
                raise result
            if isinstance(result, PcsegError):
                result = dict.fromkeys(wanted, result), []
            outcomes, notes = result
            tell_once(notes, len(targets), progress)
            yield from ((source, outcomes[source]) for source in wanted)
