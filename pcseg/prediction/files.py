"""Labelling one scan: a file in and a file out, or arrays."""

import os
from pathlib import Path
from typing import overload

import numpy as np

from pcseg.core.errors import PcsegError
from pcseg.core.parallel import map_ahead
from pcseg.core.paths import StrPath
from pcseg.core.progress import SILENT, Progress
from pcseg.core.safe import check_new
from pcseg.io import Points, ReadOptions, Source, default_output, open_points, open_scan
from pcseg.prediction.labelling import Labelling, Labels, check_options
from pcseg.prediction.options import Options
from pcseg.prediction.pipeline import label_scene
from pcseg.prediction.reading import check_labels, note_missing_trust, read_scan, scan_view
from pcseg.prediction.writing import Prediction, check_output, write_scan
from pcseg.runtime import Runner
from pcseg.runtime.loading import ModelSource, load_model
from pcseg.scene.part import Part


@overload
def predict(
    source: StrPath,
    output: StrPath | None = None,
    *,
    model: ModelSource = None,
    backend: str = "auto",
    overwrite: bool = False,
    options: Options = ...,
    reading: ReadOptions = ...,
    progress: Progress = SILENT,
) -> Prediction: ...
@overload
def predict(
    source: Points,
    *,
    model: ModelSource = None,
    backend: str = "auto",
    options: Options = ...,
    reading: ReadOptions = ...,
    progress: Progress = SILENT,
) -> Labels: ...
def predict(
    source: StrPath | Points,
    output: StrPath | None = None,
    *,
    model: ModelSource = None,
    backend: str = "auto",
    overwrite: bool = False,
    options: Options = Options(),
    reading: ReadOptions = ReadOptions(),
    progress: Progress = SILENT,
) -> Prediction | Labels:
    """Label a scan and write the labelled copy, or label points in memory."""
    runner = load_model(model, backend, progress)
    check_options(card := runner.card, options)
    if not isinstance(source, str | os.PathLike):
        if output is not None or options.preview:
            raise PcsegError("Only a file has an output or a preview. Use the result's codes.")
        with open_points(source, reading.for_model(card)) as points:
            return _label_points(points, runner, options, progress)
    target = Path(output) if output else default_output(Path(source))
    with open_scan(Path(source), reading.for_model(card)) as scan:
        check_output(scan, target, card, options, overwrite=overwrite)
        parts, labelling = _label(scan, runner, options, progress)
        return write_scan(
            scan,
            target,
            parts,
            labelling,
            options,
            progress,
            lambda _: check_new(target, overwrite=overwrite),
        )


def _label(
    source: Source, runner: Runner, options: Options, progress: Progress
) -> tuple[list[Part], Labelling]:
    card = runner.card
    parts = read_scan(source, card, scan_view(options, source, card), options.threads, progress)
    note_missing_trust(source, parts, card, options, progress)
    return parts, label_scene(parts, (), source.spill, runner, options, progress)


def _label_points(points: Source, runner: Runner, options: Options, progress: Progress) -> Labels:
    def finish(part: Part) -> Labels:
        return labelling.of(part, las=points.asprs).in_file_order()

    check_labels(points, options)
    stored, labelling = _label(points, runner, options, progress)
    parts = list(map_ahead(finish, stored, options.threads))
    return Labels(
        np.concatenate([part.codes for part in parts]),
        np.concatenate([part.kept for part in parts]),
        {name: np.concatenate([part.fields[name] for part in parts]) for name in parts[0].fields},
        np.concatenate([part.changed for part in parts]) & points.has_labels,
    )
