"""A whole training run: from labelled files to a checkpoint and a model."""

from dataclasses import dataclass
from pathlib import Path

import torch

from pcseg.core.errors import PcsegError
from pcseg.core.paths import Paths, StrPath, as_paths, make_folder
from pcseg.core.progress import SILENT, Progress
from pcseg.core.safe import atomic_write, check_writable
from pcseg.core.spill import Spill
from pcseg.evaluation.metrics import Scores
from pcseg.exporting.run import export
from pcseg.io import ReadOptions
from pcseg.model.checkpoint import Checkpoint, network_settings
from pcseg.model.config import FILE_NAME as CONFIG_NAME
from pcseg.model.config import Config
from pcseg.model.finding import CHECKPOINT_NAME, MODEL_NAME, find_checkpoint
from pcseg.prediction.outputs import scans_with_places
from pcseg.runtime.gpu.torch_runner import TorchRunner, name_of
from pcseg.survey.labelled import outputs_in
from pcseg.survey.remarks import tell_once
from pcseg.training.classification import ClassificationData
from pcseg.training.fitting import fit
from pcseg.training.forgetting import Changes
from pcseg.training.loop import LEARNING_RATE, share_done, train_steps
from pcseg.training.processes import Processes
from pcseg.training.segmentation import SegmentationData
from pcseg.training.starting import fine_tuning, from_scratch
from pcseg.training.transfer import inherit

_CONFIG_HEADING = """\
# The settings of this run. Edit a copy, and give it to --config.
# Repeat any --from, --val, --units, --crs and --label-field beside it."""


@dataclass(frozen=True)
class Training:
    checkpoint: Path
    model: Path
    steps: int
    scores: Scores | None  # on the validation data
    changes: Changes | None = None  # of fine-tuning
    leader: bool = True  # under `torchrun`, only one process validates and writes


def train(
    data: Paths,
    out: StrPath,
    *,
    val: Paths = (),
    config: StrPath | None = None,
    start_from: StrPath | None = None,
    task: str | None = None,
    arch: str | None = None,
    max_steps: int | None = None,
    max_minutes: float | None = None,
    resume: bool = False,
    device: str = "auto",
    threads: int | None = None,
    reading: ReadOptions = ReadOptions(),
    progress: Progress = SILENT,
) -> Training:
    """Train on labelled scans, and leave `checkpoint.pt` and `model.onnx` in the folder `out`.

    `start_from` fine-tunes a checkpoint, or with "aerial" the shipped model.
    """
    checkpoint, model = Path(out) / CHECKPOINT_NAME, Path(out) / MODEL_NAME
    processes = Processes.gather(device, threads, progress)
    progress = progress if processes.leads else SILENT
    run = Checkpoint.load(checkpoint) if resume else None
    base = Checkpoint.load(find_checkpoint(start_from)) if start_from and not run else None
    chosen = _choose_config(run, base, config, task, arch, max_steps, max_minutes)
    paths, validation_paths = scans_with_places(as_paths(data)), scans_with_places(as_paths(val))
    for_validation = {path.resolve() for path in validation_paths}
    paths = {path: place for path, place in paths.items() if path.resolve() not in for_validation}
    if not paths:
        raise PcsegError("No file is left to train on. Give some that are not in --val.")
    skipped = [path for given in as_paths(data) for path in outputs_in(given) if path not in paths]
    tell_once((f"{path}: skipped as pcseg's output, unless named" for path in skipped), 0, progress)
    if not resume and any(map(Path.exists, (checkpoint, model))):
        raise PcsegError(f"{out} already holds a run. Pass --resume, or choose another --out.")
    make_folder(Path(out))
    check_writable(model, overwrite=True)

    # The sampler has a core of its own: OpenMP crawls when its threads must share theirs.
    torch.set_num_threads(max(1, processes.threads - 1))
    read = ClassificationData if chosen.task == "classify" else SegmentationData
    training_data = read(
        paths,
        validation_paths,
        chosen,
        base.card if base else None,
        reading,
        processes.threads,
        progress,
    )
    if run and run.fingerprint != training_data.fingerprint:
        raise PcsegError(
            f"The run in {out} began on other points or labels. Repeat its command with --resume: "
            "the same data, --val, --label-field, --units and --crs."
        )
    with Spill(reading.temp_dir or Path(out)) as spill:
        if run:
            start = TorchRunner(run.start, run.card) if run.start else None
            dataset = training_data.dataset(run.card, spill, start)
        elif base:
            run, dataset = fine_tuning(training_data, base, spill)
        else:
            run, dataset = from_scratch(training_data, spill)
        run.config = training_data.config
        if share_done(run) >= 1:
            progress.note("The run has spent its budget. Raise --max-steps or --max-minutes.")
        if not processes.leads:
            steps = run.step + sum(1 for _ in train_steps(run, dataset, processes))
            return Training(checkpoint, model, steps, None, leader=False)
        _save_choices(run.config, Path(out) / CONFIG_NAME, progress)
        others = f", in {processes.size} processes" if processes.size > 1 else ""
        progress.note(f"Training on {name_of(processes.device)}{others}")
        scores = fit(run, dataset, processes, Path(out), progress)
        changes = Changes.of(run, dataset, scores, processes.device)
    export(checkpoint, model, overwrite=True, progress=progress)
    return Training(checkpoint, model, run.step, scores, changes)


def _choose_config(
    run: Checkpoint | None,
    base: Checkpoint | None,
    path: StrPath | None,
    task: str | None,
    arch: str | None,
    max_steps: int | None,
    max_minutes: float | None,
) -> Config:
    config = Config.read(Path(path)) if path else run.config if run else Config()
    config = config.overridden(task=task, arch=arch)
    budget = {"max_steps", "max_minutes"}
    if run:
        config = config.completed(**run.config.model_dump(exclude=budget))
    elif base:
        config = inherit(config, base)
    elif config.retain:
        raise PcsegError("retain keeps what the model of --from knows. Give --from too.")
    network_settings(config.task, config.architecture, config.network)
    # With `retain`, the rate depends on the labels.
    rate = None if config.retain else LEARNING_RATE
    config = config.completed(arch=config.architecture, learning_rate=rate)
    if run and config.model_dump(exclude=budget) != run.config.model_dump(exclude=budget):
        raise PcsegError(
            "A resumed run can change only its budget. Leave out --config, --task and --arch, "
            "or start a new run in another --out."
        )
    if max_steps is None and max_minutes is None:
        return run.config if run and not config.max_steps and not config.max_minutes else config
    unlimited = config.model_copy(update=dict.fromkeys(budget))
    return unlimited.overridden(max_steps=max_steps, max_minutes=max_minutes)


def _save_choices(config: Config, target: Path, progress: Progress) -> None:
    """A file that is there already may be the user's own."""
    text = f"{_CONFIG_HEADING}\n\n{config.to_toml()}".encode()
    if not target.exists():
        with atomic_write(target) as file:
            file.write(text)
        progress.note(f"Wrote these choices to {target}")
    elif target.read_bytes() != text:
        progress.note(f"Left {target} as it was, so it does not list just this run's settings")
