"""Scoring predicted files, or a model, on every point of labelled scans."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pcseg import asprs
from pcseg.cloud import Cloud
from pcseg.errors import PcsegError
from pcseg.evaluation.metrics import Scores, confusion_matrix
from pcseg.evaluation.objects import class_names, score_csv, scores_of_names
from pcseg.evaluation.pairing import check_same_points, pair_with_predictions
from pcseg.io import ReadOptions, open_labelled, open_scan
from pcseg.paths import Paths, StrPath, as_paths
from pcseg.prediction.files import read_cloud
from pcseg.prediction.labelling import label
from pcseg.prediction.objects import classify
from pcseg.prediction.options import Options
from pcseg.prediction.outputs import scans_with_places
from pcseg.progress import SILENT, Progress
from pcseg.runtime import Runner
from pcseg.runtime.loading import ModelSource, load_model

_MOST_CODES = 256

CodePairs = Counter[tuple[int, int]]  # points, by true and predicted code


def evaluate(
    truth: Paths,
    *,
    pred: StrPath | None = None,
    pred_field: str | None = None,
    model: ModelSource = None,
    backend: str = "auto",
    threads: int | None = None,
    reading: ReadOptions = ReadOptions(),
    progress: Progress = SILENT,
) -> Scores:
    """Score the file or folder `pred`, or else a model, which is the shipped one by default."""
    if pred is not None and model is not None:
        raise PcsegError("Give --pred or --model, not both.")
    places = scans_with_places(as_paths(truth))
    if pred is not None and Path(pred).suffix.lower() == ".csv":
        return score_csv(places, Path(pred))
    if pred is not None:
        files = pair_with_predictions(places, Path(pred))
        return _score_files(files, reading, pred_field or reading.label_field, progress)
    if pred_field is not None:
        raise PcsegError("--pred-field names a field of --pred. Give that too.")
    runner = load_model(model, backend, progress)
    if runner.card.task == "segment":
        return _score_model(list(places), runner, Options(threads=threads), reading, progress)
    names = class_names(places)
    verdicts = classify(places, model=runner, threads=threads, reading=reading, progress=progress)
    return scores_of_names([(names[v.file], v.name) for v in verdicts])


def _score_files(
    files: Sequence[tuple[Path, Path]], reading: ReadOptions, field: str | None, progress: Progress
) -> Scores:
    pairs, las = CodePairs(), True
    for path, predicted_path in files:
        with (
            open_labelled(path, reading) as scan,
            open_labelled(predicted_path, replace(reading, label_field=field)) as predicted,
        ):
            cloud, answer = read_cloud(scan, progress), predicted.read()
        check_same_points(path, cloud, predicted_path, answer)
        pairs += count_pairs(path, cloud.codes, answer.codes)
        las &= scan.asprs
    codes = sorted({code for pair in pairs if pair[0] >= 0 for code in pair})
    confused = {code for pair in pairs if pair[0] != pair[1] for code in pair}
    if confused and (flawless := [str(code) for code in codes if code not in confused]):
        progress.note(
            f"Codes that match on every point: {', '.join(flawless)}. If the prediction kept "
            "them from the truth, they flatter the mean; --model hides the truth."
        )
    names = [asprs.name_of(code, asprs=las) for code in codes]
    return scores_of(pairs, {name: [code] for name, code in zip(names, codes, strict=True)})


def _score_model(
    paths: Sequence[Path],
    runner: Runner,
    options: Options,
    reading: ReadOptions,
    progress: Progress,
) -> Scores:
    for path in paths:
        open_labelled(path, reading).close()
    pairs = CodePairs()
    for path in paths:
        with open_scan(path, reading) as scan:
            cloud = read_cloud(scan, progress)
        labels = label(_blinded(cloud), runner, options, progress, las=scan.asprs)
        pairs += count_pairs(path, cloud.codes[~labels.kept], labels.codes[~labels.kept])
    return scores_of(pairs, runner.card.codes_by_name)


def _blinded(cloud: Cloud) -> Cloud:
    """Noise codes and withheld flags are part of the truth, too."""
    return replace(cloud, codes=np.zeros_like(cloud.codes), withheld=np.zeros_like(cloud.withheld))


def count_pairs(path: Path, truth: np.ndarray, predicted: np.ndarray) -> CodePairs:
    codes = np.union1d(np.unique(truth), np.unique(predicted))
    if len(codes) > _MOST_CODES:
        raise PcsegError(
            f"{path} and its prediction hold {len(codes)} codes, and {_MOST_CODES} is the "
            "limit. Name the field of classes with --label-field."
        )
    counts = confusion_matrix(codes.searchsorted(truth), codes.searchsorted(predicted), len(codes))
    found = zip(*counts.nonzero(), strict=True)
    return Counter({(int(codes[i]), int(codes[j])): int(counts[i, j]) for i, j in found})


def scores_of(pairs: CodePairs, classes: Mapping[str, Sequence[int]]) -> Scores:
    place = {code: number for number, codes in enumerate(classes.values()) for code in codes}
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    for (true, predicted), count in pairs.items():
        if true in place and predicted in place:
            confusion[place[true], place[predicted]] += count
    if not confusion.any():
        raise PcsegError("No point of the truth has a class to score. Give classified scans.")
    unscored = pairs.total() - int(confusion.sum())
    return Scores(list(classes), confusion, unscored)
