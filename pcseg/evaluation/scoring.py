"""Scoring predicted files, or a model, on every point of labelled scans."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pcseg.core.errors import PcsegError
from pcseg.core.paths import Paths, StrPath, as_paths
from pcseg.core.progress import SILENT, Notes, Progress
from pcseg.core.safe import check_result_file
from pcseg.evaluation.comparison import blind_view, with_file, with_model
from pcseg.evaluation.metrics import Scores
from pcseg.evaluation.pairing import pair_with_predictions
from pcseg.evaluation.tally import Tally
from pcseg.evaluation.whole_clouds import class_names, score_csv, scores_of_names
from pcseg.io import ReadOptions, open_labelled
from pcseg.model.class_map import AnyClassMap, ClassMap
from pcseg.prediction.options import Options
from pcseg.prediction.outputs import scans_with_places
from pcseg.prediction.whole_clouds import classify
from pcseg.runtime import Runner
from pcseg.runtime.loading import ModelSource, load_model
from pcseg.survey.group import OpenGroup
from pcseg.survey.planning import groups, in_shared_metres
from pcseg.survey.workers import Here


def evaluate(
    truth: Paths,
    *,
    pred: StrPath | None = None,
    pred_field: str | None = None,
    model: ModelSource = None,
    class_map: StrPath | None = None,
    report: StrPath | None = None,
    backend: str = "auto",
    tta: int = 1,
    threads: int | None = None,
    reading: ReadOptions = ReadOptions(),
    progress: Progress = SILENT,
) -> Scores:
    """Score the file or folder `pred`, or else a model, which is the shipped one by default.

    `class_map` is a TOML file that says what the codes stand for. `report` is a page to write.
    """
    if pred is not None and model is not None:
        raise PcsegError("Give --pred or --model, not both.")
    if pred is None and pred_field is not None:
        raise PcsegError("--pred-field names a field of --pred. Give that too.")
    if report is not None:
        check_result_file(Path(report), ".html")
    places, options = scans_with_places(as_paths(truth)), Options(tta=tta, threads=threads)
    meanings = _read_class_map(Path(class_map)) if class_map else ClassMap()
    runner = load_model(model, backend, progress) if pred is None else None
    if runner and not meanings.classes:
        meanings = meanings.model_copy(update={"classes": runner.card.classes})
    for absent in meanings.absent_surveys(places):
        progress.note(f"The class map describes {absent!r}, but no file's folder has that name.")
    tally = Tally(meanings, threads, draws=report is not None)

    if runner and runner.card.task == "classify":
        names = class_names(places)
        verdicts = classify(
            places, model=runner, threads=threads, reading=reading, progress=progress
        )
        scores = scores_of_names([(names[verdict.file], verdict.name) for verdict in verdicts])
    elif runner:
        scores = _score_model(list(places), runner, tally, options, reading, progress)
    elif (given := Path(pred or "")).suffix.lower() == ".csv":
        scores = score_csv(places, given)
    else:
        scores = _score_files(places, given, pred_field, tally, reading, progress)
    if report is not None:
        from pcseg.evaluation.report import write_report

        name = pred or ("the shipped model" if model is None else model)
        subject = f"Labels from {name if isinstance(name, str | Path) else 'a model'}"
        write_report(Path(report), subject, scores, tally.maps, tally.colours)
    return scores


def _read_class_map(path: Path) -> ClassMap:
    class_map = AnyClassMap.read(path)
    if not (class_map.classes or class_map.labels or class_map.surveys):
        raise PcsegError(f"{path} has no classes, labels or surveys. Check its keys.")
    return class_map


def _score_files(
    places: Mapping[Path, Path],
    pred: Path,
    field: str | None,
    tally: Tally,
    reading: ReadOptions,
    progress: Progress,
) -> Scores:
    of_predictions = replace(reading, label_field=field or reading.label_field)
    for path, other in pair_with_predictions(places, pred, in_a_field=field is not None):
        with (
            open_labelled(path, reading) as scan,
            open_labelled(other, of_predictions) as predicted,
        ):
            tally.add(scan, with_file(scan, predicted, progress), blind=False)
    scores = tally.scores()
    if scores.accuracy == 1:
        progress.note(
            "Every point matches, so --pred seems to hold the truth itself. "
            "If it was made with --write-to, name that field with --pred-field."
        )
    elif tally.kept_codes:
        progress.note(
            f"Codes {', '.join(map(str, sorted(tally.kept_codes)))} are not scored, because the "
            "prediction kept them from the truth. To score a model on them, leave out --pred."
        )
    return scores


def _score_model(
    paths: Sequence[Path],
    runner: Runner,
    tally: Tally,
    options: Options,
    reading: ReadOptions,
    progress: Progress,
) -> Scores:
    card, reading, workers = runner.card, reading.for_model(runner.card), Here(options.threads)
    for path in paths:
        open_labelled(path, reading).close()
    reading = in_shared_metres(paths, reading, workers, progress)
    with groups(
        paths, paths, card, blind_view, reading, workers, progress, reading.temp_dir
    ) as planned:
        for group in planned:
            with OpenGroup(group, runner, options, reading) as files:
                with progress.stage("Reading", len(group.paths)) as advance:
                    files.read(blind_view, (), notes := Notes(advance, Reading=1))
                for note in notes.messages:
                    progress.note(note)
                for fault in files.faults.values():
                    raise fault
                for labelled, labelling in files.label(paths, progress):
                    for path in labelled:
                        scan, parts = files.scans[path], files.parts[path]
                        tally.add(scan, with_model(scan, parts, labelling, options.threads))
    return tally.scores()
