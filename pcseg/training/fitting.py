"""Around the steps of training: progress, checkpoints and validation."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pcseg.progress import Progress
from pcseg.runtime.torch_runner import TorchRunner
from pcseg.training.checkpoint import Checkpoint
from pcseg.training.course import Course
from pcseg.training.loop import descend, share_done
from pcseg.training.team import Team

_SAVE_SECONDS = 30
_VALIDATIONS = 5
_SECONDS_BETWEEN_VALIDATIONS = 60


def fit(run: Checkpoint, course: Course, team: Team, path: Path, progress: Progress) -> None:
    done, losses = share_done(run), []
    run.save(path)
    saved = validated = time.monotonic()
    with progress.stage("Training", 1) as advance, _explaining_a_stop(path, progress):
        advance(done)
        for loss in descend(run, course, team):
            before, done = done, share_done(run)
            advance(done - before)
            losses.append(loss)
            if time.monotonic() > saved + _SAVE_SECONDS:
                run.save(path)
                saved = time.monotonic()
            milestone = int(before * _VALIDATIONS) < int(done * _VALIDATIONS) < _VALIDATIONS
            if milestone and time.monotonic() > validated + _SECONDS_BETWEEN_VALIDATIONS:
                scores = course.validate(TorchRunner(run.network, run.card, team.device))
                verdict = f", validation mIoU {100 * scores.miou:.1f}" if scores else ""
                progress.note(f"Step {run.step}: loss {np.mean(losses):.3f}{verdict}")
                validated, losses = time.monotonic(), []
    run.save(path)


@contextmanager
def _explaining_a_stop(path: Path, progress: Progress) -> Iterator[None]:
    """The weights may be in the middle of a step, so the last checkpoint stands."""
    try:
        yield
    except KeyboardInterrupt:
        progress.note(f"Stopped. Add --resume to go on from {path}.")
        raise
