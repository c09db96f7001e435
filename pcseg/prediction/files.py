"""Labelling one scan: a file in and a file out, or arrays."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, overload

import numpy as np

from pcseg.card import Card
from pcseg.cloud import Cloud, count_codes
from pcseg.errors import PcsegError
from pcseg.io import ReadOptions, Scan, default_output, open_scan
from pcseg.paths import StrPath
from pcseg.pictures import PICTURE_POINTS
from pcseg.prediction.extras import field_names
from pcseg.prediction.labelling import LabelledPart, Labels, check_options, code_type, map_labels
from pcseg.prediction.loading import store_cloud, store_scan, usual_view
from pcseg.prediction.options import Options
from pcseg.progress import SILENT, Progress
from pcseg.runtime import Runner
from pcseg.runtime.loading import ModelSource, load_model
from pcseg.safe import check_writable
from pcseg.spill import Joined, Spill, Spilled


@dataclass(frozen=True)
class Prediction:
    output: Path
    counts: Counter[int]  # the points of each code
    kept: Counter[int]  # those of them that have the code that they came with
    las: bool  # whether the kept codes follow the LAS convention
    preview: Path | None = None


class _Finished(NamedTuple):
    codes: Spilled
    fields: dict[str, Spilled]
    counts: Counter[int]
    kept: Counter[int]
    sample: Cloud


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
    check_options(runner.card, options)
    if not isinstance(source, str | os.PathLike):
        if output is not None or options.preview:
            raise PcsegError("Only a file has an output or a preview. Use the result's codes.")
        if reading.units or reading.crs:
            raise PcsegError("Only a file has units or a CRS. Convert the points to metres.")
        return _label_points(source, runner, options, reading.temp_dir, progress)
    target = Path(output) if output else default_output(Path(source))
    with open_scan(Path(source), reading.for_model(runner.card)) as scan:
        check_output(scan, target, runner.card, options, overwrite=overwrite)
        return label_scan(scan, target, (), runner, options, progress)


def check_output(
    scan: Scan, target: Path, card: Card, options: Options, *, overwrite: bool
) -> None:
    fields: dict[str, np.dtype] = {
        options.prefix + name: np.dtype(np.float32) for name in field_names(card, options.extras)
    }
    if options.write_to:
        fields[options.write_to] = code_type(card) if scan.asprs else np.dtype(np.int32)
    codes = () if options.write_to else card.codes
    scan.check_output(target, overwrite=overwrite, codes=codes, fields=fields)
    if options.preview:
        from pcseg.pictures.drawing import is_own_png

        picture = preview_of(target)
        check_writable(picture, overwrite=overwrite or is_own_png(picture))


def preview_of(target: Path) -> Path:
    return target.with_name(target.name + ".png")


def label_scan(
    scan: Scan,
    target: Path,
    context: Iterable[Cloud],
    runner: Runner,
    options: Options,
    progress: Progress,
) -> Prediction:
    card, spill = runner.card, scan.spill

    def finish(part: LabelledPart) -> _Finished:
        labels = part.in_file_order()
        shown = replace(part.cloud, codes=part.labels.codes)
        return _Finished(
            spill.put(labels.codes),
            {name: spill.put(values) for name, values in labels.fields.items()},
            Counter(count_codes(labels.codes)),
            Counter(count_codes(labels.codes[labels.kept])),
            shown.sample(options.preview * PICTURE_POINTS / max(scan.count, 1)),
        )

    view = usual_view(card, las=scan.asprs, labelled=scan.has_labels)
    store = store_scan(scan, context, card, view, options.threads, progress)
    parts = list(map_labels(finish, store, runner, options, progress, las=scan.asprs))
    codes = Joined(part.codes for part in parts)
    fields = {name: Joined(part.fields[name] for part in parts) for name in parts[0].fields}
    if options.preview:  # first, so that an output that exists is a finished job
        from pcseg.pictures.preview import write_preview

        sample = Cloud.concatenate([part.sample for part in parts])
        write_preview(preview_of(target), sample, card.code_names(las=scan.asprs), target.name)
    with progress.stage("Writing", scan.count) as advance:
        if options.write_to:
            scan.write(target, None, {options.write_to: codes, **fields}, advance)
        else:
            scan.write(target, codes, fields, advance)
    return Prediction(
        target,
        sum((part.counts for part in parts), Counter()),
        sum((part.kept for part in parts), Counter()),
        scan.asprs,
        preview_of(target) if options.preview else None,
    )


def _label_points(
    points: np.ndarray | Cloud,
    runner: Runner,
    options: Options,
    temp_dir: Path | None,
    progress: Progress,
) -> Labels:
    las = isinstance(points, Cloud)
    cloud = (points if isinstance(points, Cloud) else Cloud.from_xyz(points)).checked()
    view = usual_view(runner.card, las=las, labelled=las)
    with Spill(temp_dir) as spill:
        store = store_cloud(cloud, runner.card, view, spill, options.threads, progress)
        parts = list(
            map_labels(LabelledPart.in_file_order, store, runner, options, progress, las=las)
        )
    return Labels(
        np.concatenate([part.codes for part in parts]),
        np.concatenate([part.kept for part in parts]),
        {name: np.concatenate([part.fields[name] for part in parts]) for name in parts[0].fields},
    )
