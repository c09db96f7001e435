"""A whole training run: from labelled files to a checkpoint and a model."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pydantic import ValidationError

from pcseg.card import Card
from pcseg.errors import PcsegError, explain
from pcseg.evaluation.metrics import Scores
from pcseg.exporting import export
from pcseg.io import ReadOptions, check_writable, find_scans
from pcseg.parallel import usable_cores
from pcseg.paths import Paths, StrPath, as_paths, make_folder
from pcseg.progress import SILENT, Progress
from pcseg.runtime.torch_runner import TorchRunner
from pcseg.scene.blocks import CELLS_PER_BLOCK
from pcseg.scene.tiling import tiles
from pcseg.training.checkpoint import FILE_NAME, Checkpoint, build_network, network_settings
from pcseg.training.config import Config
from pcseg.training.dataset import Example, LabelledScan, as_example, hold_out, read_scans
from pcseg.training.labels import classes_for
from pcseg.training.loop import descend, share_done
from pcseg.training.sampler import Sampler
from pcseg.training.validation import validate

_SAVE_SECONDS = 30
_VALIDATIONS = 5
_SECONDS_BETWEEN_VALIDATIONS = 60


@dataclass(frozen=True)
class Training:
    checkpoint: Path
    model: Path
    steps: int
    scores: Scores | None  # on the validation data


def train(
    data: Paths,
    out: StrPath,
    *,
    val: Paths = (),
    config: StrPath | None = None,
    arch: str | None = None,
    max_steps: int | None = None,
    max_minutes: float | None = None,
    resume: bool = False,
    threads: int | None = None,
    reading: ReadOptions = ReadOptions(),
    progress: Progress = SILENT,
) -> Training:
    """Train on labelled scans, and leave `checkpoint.pt` and `model.onnx` in the folder `out`."""
    checkpoint, model = Path(out) / FILE_NAME, Path(out) / "model.onnx"
    run = Checkpoint.load(checkpoint) if resume else None
    chosen = _choose_config(run, config, arch, max_steps, max_minutes)
    paths, validation_paths = find_scans(as_paths(data)), find_scans(as_paths(val))
    if not resume and (checkpoint.exists() or model.exists()):
        raise PcsegError(f"{out} already holds a run. Pass --resume, or choose another --out.")
    make_folder(Path(out))
    check_writable(model, overwrite=True)

    torch.set_num_threads(threads or usable_cores())
    for_validation = {path.resolve() for path in validation_paths}
    paths = [path for path in paths if path.resolve() not in for_validation]
    if not paths:
        raise PcsegError("Every training file is also given to --val. Leave some to train on.")
    scans = read_scans(paths, reading, progress)
    run = run or _start(scans, chosen)
    run.config = chosen
    examples = validation = [as_example(scan, run.card, chosen) for scan in scans]
    if validation_paths:
        unseen = read_scans(validation_paths, reading, progress)
        validation = [as_example(scan, run.card, chosen) for scan in unseen]
        for example in validation:
            example.held_out = list(tiles(example.scene))
    else:
        hold_out(examples, chosen.held_out_share, chosen.seed)
    progress.note(f"Classes: {', '.join(point_class.name for point_class in run.card.classes)}")

    _fit(run, Sampler(examples, run.card, chosen), validation, checkpoint, progress)
    scores = validate(validation, TorchRunner(run.network, run.card))
    export(checkpoint, model, overwrite=True, progress=progress)
    return Training(checkpoint, model, run.step, scores)


def _choose_config(
    run: Checkpoint | None,
    path: StrPath | None,
    arch: str | None,
    max_steps: int | None,
    max_minutes: float | None,
) -> Config:
    config = Config.read(Path(path)) if path else run.config if run else Config()
    config = config.overridden(arch=arch)
    network_settings(config.arch, config.network)
    budget = {"max_steps", "max_minutes"}
    if run and config.model_dump(exclude=budget) != run.config.model_dump(exclude=budget):
        raise PcsegError(
            "A resumed run can change only its budget. Leave out --config and --arch, "
            "or start a new run in another --out."
        )
    if max_steps is None and max_minutes is None:
        return run.config if run and not config.max_steps and not config.max_minutes else config
    unlimited = config.model_copy(update=dict.fromkeys(budget))
    return unlimited.overridden(max_steps=max_steps, max_minutes=max_minutes)


def _start(scans: Sequence[LabelledScan], config: Config) -> Checkpoint:
    settings = network_settings(config.arch, config.network)
    surveys = {scan.survey for scan in scans}
    if unknown := set(config.surveys) - surveys:
        raise PcsegError(
            f"The config describes the survey {min(unknown)!r}, but no training file is in a "
            f"folder of that name. The folders are {', '.join(sorted(surveys))}."
        )
    credits = {name: survey.credit for name, survey in config.surveys.items()}
    sources = {credits.get(name) or name for name in surveys}
    codes = (int(code) for scan in scans for code in np.unique(scan.cloud.codes))
    try:
        card = Card(
            architecture=config.arch,
            settings=settings.model_dump(),
            classes=config.classes or classes_for(codes, las=all(scan.asprs for scan in scans)),
            features=config.features,
            grid_size=config.grid_size,
            levels=settings.levels,
            margin=2 * CELLS_PER_BLOCK * config.grid_size,
            training_data=sorted(sources) + ["generated scenes"] * (config.generated_share > 0),
        )
    except ValidationError as error:
        raise PcsegError(f"The config is not usable: {explain(error)}.") from error
    torch.manual_seed(config.seed)
    return Checkpoint(card, config, build_network(card))


def _fit(
    run: Checkpoint, sampler: Sampler, validation: list[Example], path: Path, progress: Progress
) -> None:
    done, losses = share_done(run), []
    saved = validated = time.monotonic()
    with progress.stage("Training", 1) as advance:
        advance(done)
        for loss in descend(run, sampler):
            before, done = done, share_done(run)
            advance(done - before)
            losses.append(loss)
            if time.monotonic() > saved + _SAVE_SECONDS:
                run.save(path)
                saved = time.monotonic()
            milestone = int(before * _VALIDATIONS) < int(done * _VALIDATIONS) < _VALIDATIONS
            if milestone and time.monotonic() > validated + _SECONDS_BETWEEN_VALIDATIONS:
                scores = validate(validation, TorchRunner(run.network, run.card))
                verdict = f", validation mIoU {100 * scores.miou:.1f}" if scores else ""
                progress.note(f"Step {run.step}: loss {np.mean(losses):.3f}{verdict}")
                validated, losses = time.monotonic(), []
    run.save(path)
