"""Around the steps of training: progress, checkpoints, validation and the log."""

import csv
import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pcseg.core.progress import Progress
from pcseg.core.safe import atomic_write
from pcseg.evaluation.metrics import Scores
from pcseg.model.checkpoint import BEST_NAME, Checkpoint
from pcseg.model.finding import CHECKPOINT_NAME
from pcseg.pictures.curves import write_curves
from pcseg.runtime.gpu.torch_runner import TorchRunner
from pcseg.training.batches import Dataset
from pcseg.training.loop import share_done, train_steps
from pcseg.training.processes import Processes

_SAVE_SECONDS = 30
_LOG_ROWS = 100
_VALIDATIONS = 10
_SECONDS_BETWEEN_VALIDATIONS = 30


def fit(
    run: Checkpoint, dataset: Dataset, processes: Processes, out: Path, progress: Progress
) -> Scores | None:
    """Train to the end of the budget, and give the last validation's scores."""

    def validate() -> Scores | None:
        scores = dataset.validate(TorchRunner(run.network, run.card, processes.device))
        if scores and run.history:
            best = max(row.get("miou", -1) for row in run.history)
            ious = {f"iou_{n}": float(v) for n, v in zip(scores.names, scores.iou, strict=True)}
            run.history[-1] |= {"miou": scores.miou, "accuracy": scores.accuracy, **ious}
            if scores.miou > best:
                run.save(out / BEST_NAME)
        _save(run, out)
        return scores

    done, losses = share_done(run), []
    _save(run, out)
    saved = validated = time.monotonic()
    with progress.stage("Training", 1) as advance, _explaining_a_stop(out, progress):
        advance(done)
        for loss in train_steps(run, dataset, processes):
            before, done = done, share_done(run)
            advance(done - before)
            losses.append(loss)
            if int(before * _LOG_ROWS) < int(done * _LOG_ROWS):
                row = {"step": run.step, "minutes": run.minutes, "loss": float(np.mean(losses))}
                run.history.append(row)
                losses = []
            milestone = int(before * _VALIDATIONS) < int(done * _VALIDATIONS) < _VALIDATIONS
            if milestone and time.monotonic() > validated + _SECONDS_BETWEEN_VALIDATIONS:
                scores = validate()
                verdict = f", validation mIoU {100 * scores.miou:.1f}" if scores else ""
                progress.note(f"Step {run.step}: loss {run.history[-1]['loss']:.3f}{verdict}")
                saved = validated = time.monotonic()
            elif time.monotonic() > saved + _SAVE_SECONDS:
                _save(run, out)
                saved = time.monotonic()
    _save(run, out)
    return validate()


def _save(run: Checkpoint, out: Path) -> None:
    """The log comes from the checkpoint, so a resumed run repeats no row."""
    run.save(out / CHECKPOINT_NAME)
    ious = [f"iou_{point_class.name}" for point_class in run.card.classes]
    table = csv.DictWriter(
        text := io.StringIO(), ["step", "minutes", "loss", "miou", "accuracy", *ious]
    )
    table.writeheader()
    table.writerows(
        {k: round(v, 5) for k, v in row.items() if not np.isnan(v)} for row in run.history
    )
    with atomic_write(out / "metrics.csv") as file:
        file.write(text.getvalue().encode())
    curves = {
        title: [(row["step"], row[key] * scale) for row in run.history if key in row]
        for title, key, scale in (("Training loss", "loss", 1), ("Validation mIoU", "miou", 100))
    }
    write_curves(out / "curves.png", curves)


@contextmanager
def _explaining_a_stop(out: Path, progress: Progress) -> Iterator[None]:
    """The weights may be in the middle of a step, so the last checkpoint stands."""
    try:
        yield
    except KeyboardInterrupt:
        progress.note(f"Stopped. Add --resume to go on from {out / CHECKPOINT_NAME}.")
        raise
