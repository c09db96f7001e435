"""Labelling scans: files in and files out, or arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pcseg.card import Card
from pcseg.cloud import Cloud
from pcseg.errors import PcsegError
from pcseg.io import ReadOptions, Scan, default_output, open_scan
from pcseg.paths import Paths, StrPath, as_paths
from pcseg.prediction.extras import field_names
from pcseg.prediction.labelling import Labels, check_options, code_type, label
from pcseg.prediction.options import Options
from pcseg.prediction.outputs import pair_with_outputs
from pcseg.progress import SILENT, Progress
from pcseg.runtime import Runner
from pcseg.runtime.loading import ModelSource, load_model


@dataclass(frozen=True)
class Prediction(Labels):
    output: Path | None = None
    las: bool = False  # whether the codes that it kept follow the LAS convention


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
) -> Prediction:
    """Label a scan and write the labelled copy, or label an (n, 3) array of metres."""
    if isinstance(source, np.ndarray | Cloud):
        if output is not None:
            raise PcsegError("Only a file can be written to an output. Use the result's codes.")
        runner = load_model(model, backend, progress)
        cloud = source if isinstance(source, Cloud) else _unlabelled(_as_cloud(source), runner.card)
        check_options(runner.card, options)
        labels = label(cloud, runner, options, progress, las=isinstance(source, Cloud))
        return Prediction(**vars(labels))
    target = Path(output) if output else default_output(Path(source))
    with open_scan(Path(source), reading) as scan:
        runner = load_model(model, backend, progress)
        _check(scan, target, runner.card, overwrite, options)
        cloud = read_cloud(scan, progress)
        cloud = cloud if scan.has_labels else _unlabelled(cloud, runner.card)
        labels = label(cloud, runner, options, progress, las=scan.asprs)
        with progress.stage("Writing", scan.count) as advance:
            if options.write_to:
                fields = {options.write_to: labels.codes, **labels.fields}
                scan.write(target, None, fields, advance)
            else:
                scan.write(target, labels.codes, labels.fields, advance)
        return Prediction(**vars(labels), output=target, las=scan.asprs)


def predict_all(
    inputs: Paths,
    output: StrPath | None,
    *,
    model: Runner,
    overwrite: bool,
    options: Options,
    reading: ReadOptions,
    progress: Progress,
) -> Iterator[Prediction]:
    """Label files and folders. Every header and output is checked before the first is labelled."""
    pairs = pair_with_outputs(as_paths(inputs), output)
    for source, target in pairs if len(pairs) > 1 else ():
        with open_scan(source, reading) as scan:
            _check(scan, target, model.card, overwrite, options)
    for source, target in pairs:
        yield predict(
            source, target, model=model, overwrite=overwrite,
            options=options, reading=reading, progress=progress,
        )  # fmt: skip


def read_cloud(scan: Scan, progress: Progress) -> Cloud:
    with progress.stage("Reading", scan.count) as advance:
        cloud = scan.read(advance)
    for note in scan.notes:
        progress.note(f"{scan.path}: {note}")
    return cloud


def _unlabelled(cloud: Cloud, card: Card) -> Cloud:
    """A point that gets no label keeps its code, which must then be none of the model's."""
    if 0 not in card.codes:
        return cloud
    return replace(cloud, codes=np.full(len(cloud), max(255, max(card.codes) + 1), np.int32))


def _as_cloud(points: np.ndarray) -> Cloud:
    if points.ndim != 2 or points.shape[1] != 3 or points.dtype.kind not in "fiu":
        raise PcsegError(f"Give points as (n, 3) numbers, not as {points.shape} {points.dtype}.")
    return Cloud.from_xyz(points)


def _check(scan: Scan, target: Path, card: Card, overwrite: bool, options: Options) -> None:
    check_options(card, options)
    fields: dict[str, np.dtype] = {
        options.prefix + name: np.dtype(np.float32) for name in field_names(card, options.extras)
    }
    if options.write_to:
        fields[options.write_to] = code_type(card) if scan.asprs else np.dtype(np.int32)
    codes = () if options.write_to else card.codes
    scan.check_output(target, overwrite=overwrite, codes=codes, fields=fields)
