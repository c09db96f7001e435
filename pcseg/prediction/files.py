"""Labelling one scan: a file in and a file out, or arrays."""

import os
from pathlib import Path
from typing import overload

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.core.parallel import map_ahead
from pcseg.core.paths import StrPath
from pcseg.core.progress import SILENT, Progress
from pcseg.core.safe import check_new
from pcseg.core.spill import Spill
from pcseg.io import ReadOptions, default_output, open_scan
from pcseg.prediction.labelling import Labels, check_options
from pcseg.prediction.options import Options
from pcseg.prediction.pipeline import label_scene
from pcseg.prediction.reading import read_cloud, read_scan, scan_view, usual_view
from pcseg.prediction.writing import Prediction, check_output, write_scan
from pcseg.runtime import Runner
from pcseg.runtime.loading import ModelSource, load_model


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
    source: np.ndarray | Cloud,
    *,
    model: ModelSource = None,
    backend: str = "auto",
    options: Options = ...,
    reading: ReadOptions = ...,
    progress: Progress = SILENT,
) -> Labels: ...
def predict(
    source: StrPath | np.ndarray | Cloud,
    output: StrPath | None = None,
    *,
    model: ModelSource = None,
    backend: str = "auto",
    overwrite: bool = False,
    options: Options = Options(),
    reading: ReadOptions = ReadOptions(),
    progress: Progress = SILENT,
) -> Prediction | Labels:
    """Label a scan and write the labelled copy, or label an (n, 3) array of metres."""
    runner = load_model(model, backend, progress)
    check_options(card := runner.card, options)
    if not isinstance(source, str | os.PathLike):
        if output is not None or options.preview:
            raise PcsegError("Only a file has an output or a preview. Use the result's codes.")
        if reading.units or reading.crs:
            raise PcsegError("Only a file has units or a CRS. Convert the points to metres.")
        return _label_points(source, runner, options, reading, progress)
    target = Path(output) if output else default_output(Path(source))
    with open_scan(Path(source), reading.for_model(card)) as scan:
        check_output(scan, target, card, options, overwrite=overwrite)
        parts = read_scan(scan, card, scan_view(options, scan, card), options.threads, progress)
        labelling = label_scene(parts, (), scan.spill, runner, options, progress)
        return write_scan(
            scan,
            target,
            parts,
            labelling,
            options,
            progress,
            lambda _: check_new(target, overwrite=overwrite),
        )


def _label_points(
    points: np.ndarray | Cloud,
    runner: Runner,
    options: Options,
    reading: ReadOptions,
    progress: Progress,
) -> Labels:
    las = isinstance(points, Cloud)
    cloud = (points if isinstance(points, Cloud) else Cloud.from_xyz(points)).checked()
    view = usual_view(runner.card, options, las=las, labelled=las)
    with Spill(reading.temp_dir) as spill:
        stored = read_cloud(cloud, runner.card, view, spill, options.threads, progress, reading.up)
        labelling = label_scene(stored, (), spill, runner, options, progress)
        parts = list(
            map_ahead(lambda p: labelling.of(p, las=las).in_file_order(), stored, options.threads)
        )
    return Labels(
        np.concatenate([part.codes for part in parts]),
        np.concatenate([part.kept for part in parts]),
        {name: np.concatenate([part.fields[name] for part in parts]) for name in parts[0].fields},
    )
