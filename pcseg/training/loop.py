"""The steps of gradient descent."""

import itertools
import time
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from pcseg.errors import PcsegError
from pcseg.parallel import map_ahead
from pcseg.runtime.torch_runner import as_tensors
from pcseg.training.checkpoint import Checkpoint
from pcseg.training.course import Course
from pcseg.training.optimiser import learning_rate_factor, make_optimisers

DEFAULT_STEPS = 2_000

# A batch of a few crops has statistics of its own, which prediction will not have. For the last
# part of a run the norms use their averages, and the weights settle on those.
_FREEZE_NORMS_AT = 0.75
_STEPS_TO_AVERAGE = 200


def share_done(run: Checkpoint) -> float:
    steps, minutes = run.config.max_steps, run.config.max_minutes
    by_steps = run.step / (steps or DEFAULT_STEPS) if steps or not minutes else 0
    return min(1, max(by_steps, run.minutes / minutes if minutes else 0))


def set_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """Minus the log of the probability that a point is in any of its allowed classes."""
    # PyTorch reduces a short last axis slowly, so the classes go first.
    logits, allowed = logits.T.contiguous(), allowed.T.contiguous()
    return (logits.logsumexp(0) - logits.masked_fill(~allowed, -1e4).logsumexp(0)).mean()


def descend(run: Checkpoint, course: Course) -> Iterator[float]:
    """Train `run` in place to the end of its budget, yielding the loss of each step."""
    optimisers = make_optimisers(run.network)
    for optimiser, state in zip(optimisers, run.optimisers, strict=False):
        optimiser.load_state_dict(state)
    clock = time.monotonic() - run.minutes * 60
    for batch in map_ahead(course.batch, itertools.count(run.step), threads=1):
        if (done := share_done(run)) >= 1:
            return
        _set_mode(run.network, run.step, done)
        loss = set_loss(run.network(as_tensors(batch.inputs)), torch.from_numpy(batch.allowed))
        run.network.zero_grad()
        (loss + run.network.regulariser()).backward()
        if not nn.utils.clip_grad_norm_(run.network.parameters(), 1.0).isfinite():
            raise PcsegError("Training diverged. Lower learning_rate in --config and start again.")
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = run.config.learning_rate * group["scale"] * learning_rate_factor(done)
            optimiser.step()
        run.step, run.minutes = run.step + 1, (time.monotonic() - clock) / 60
        run.optimisers = [optimiser.state_dict() for optimiser in optimisers]
        yield loss.item()


def _set_mode(network: nn.Module, step: int, done: float) -> None:
    network.train()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d):
            layer.momentum = max(0.02, 2 / (step + 2))
            layer.train(done < _FREEZE_NORMS_AT or step < _STEPS_TO_AVERAGE)
