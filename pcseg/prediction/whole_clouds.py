"""One class for each whole cloud, such as a clipped tree, and the CSV file that lists them."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pcseg.core import asprs
from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.core.parallel import map_ahead
from pcseg.core.paths import Paths, StrPath, as_paths
from pcseg.core.progress import SILENT, Progress
from pcseg.core.safe import atomic_write, check_writable
from pcseg.io import ReadOptions, find_scans, open_scan
from pcseg.runtime import Runner
from pcseg.runtime.loading import ModelSource, load_model
from pcseg.scene.inputs import network_inputs, prepare_object
from pcseg.scene.scene import Scene

COLUMNS = ("file", "class", "confidence")
FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r", "'")

_MOST_CELLS = 2_000_000
_FARTHEST = 1e8  # metres


@dataclass(frozen=True)
class Verdict:
    file: Path
    name: str
    confidence: float


def classify(
    inputs: Paths,
    output: StrPath | None = None,
    *,
    model: ModelSource,
    backend: str = "auto",
    overwrite: bool = False,
    threads: int | None = None,
    reading: ReadOptions = ReadOptions(),
    progress: Progress = SILENT,
) -> list[Verdict]:
    """Classify each file with a model trained for `classify`, and list them in the CSV `output`."""
    paths, runner = find_scans(as_paths(inputs)), load_model(model, backend, progress)
    if runner.card.task != "classify":
        raise PcsegError("This model labels points. Use `predict`, or train with --task classify.")
    if output is not None:
        if Path(output).suffix.lower() != ".csv":
            raise PcsegError(f"This model classifies whole clouds, so end {output} in .csv.")
        check_writable(Path(output), overwrite=overwrite)

    def judge(path: Path) -> Verdict:
        with open_scan(path, reading) as scan:
            cloud = measured_points(path, scan.read(), las=scan.asprs)
        try:
            return Verdict(path, *classify_cloud(cloud, runner))
        except PcsegError as error:
            raise PcsegError(f"{path}: {error}") from error

    verdicts = []
    with progress.stage("Labelling", len(paths)) as advance:
        for verdict in map_ahead(judge, paths, threads):
            verdicts.append(verdict)
            advance(1)
    if output is not None:
        _write_csv(Path(output), verdicts)
    return verdicts


def measured_points(path: Path, cloud: Cloud, *, las: bool) -> Cloud:
    trusted = cloud.is_usable(asprs.noise_codes(las=las))
    cloud = cloud[trusted & (np.abs(cloud.xyz) < _FARTHEST).all(axis=1)]
    if not len(cloud):
        raise PcsegError(f"{path} holds no point to classify. Leave it out.")
    return cloud


def classify_cloud(cloud: Cloud, runner: Runner) -> tuple[str, float]:
    centred = replace(cloud, xyz=cloud.xyz - np.median(cloud.xyz, axis=0))
    tile = prepare_object(Scene(centred, runner.card.grid_size), runner.card)
    if len(tile.pyramid[0].points) > _MOST_CELLS:
        raise PcsegError(f"the cloud fills over {_MOST_CELLS:,} cells. Clip it to one object.")
    logits = runner.run(network_inputs([tile]))[0]
    return runner.card.classes[logits.argmax()].name, 1 / float(np.exp(logits - logits.max()).sum())


def _write_csv(target: Path, verdicts: Iterable[Verdict]) -> None:
    def as_text(cell: str) -> str:
        """A spreadsheet would run a name that starts like a formula."""
        return f"'{cell}" if cell.startswith(FORMULA_SIGNS) else cell

    text = io.StringIO()
    rows = ((as_text(str(v.file)), as_text(v.name), f"{v.confidence:.4f}") for v in verdicts)
    csv.writer(text).writerows([COLUMNS, *rows])
    with atomic_write(target) as file:
        file.write(text.getvalue().encode(errors="surrogateescape"))
