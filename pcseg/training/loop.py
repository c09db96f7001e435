"""The steps of gradient descent."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from pcseg.core.errors import PcsegError
from pcseg.model.checkpoint import Checkpoint
from pcseg.runtime.gpu.torch_runner import as_tensors
from pcseg.training.batches import Batch, Dataset
from pcseg.training.drawing import draw_batches
from pcseg.training.losses import disagreement, set_losses
from pcseg.training.optimiser import learning_rate_factor, make_optimisers
from pcseg.training.processes import Processes
from pcseg.training.retention import retaining_loss

DEFAULT_STEPS = 2_000
LEARNING_RATE = 0.01
_ALONE = Processes()
_TWIN_WEIGHT = 3

# A batch of a few crops has statistics of its own, which prediction will not have. For the last
# part of a run the norms use their averages, and the weights settle on those.
_FREEZE_NORMS_AT = 0.75
_STEPS_TO_AVERAGE = 200


def share_done(run: Checkpoint) -> float:
    steps, minutes = run.config.max_steps, run.config.max_minutes
    by_steps = run.step / (steps or DEFAULT_STEPS) if steps or not minutes else 0
    return min(1, max(by_steps, run.minutes / minutes if minutes else 0))


def train_steps(
    run: Checkpoint, dataset: Dataset, processes: Processes = _ALONE
) -> Iterator[float]:
    """Train `run` in place to the end of its budget, yielding the loss of each step."""
    with processes.sharing(run.network) as shared, _quick_handover():
        optimisers = make_optimisers(run.network)
        for optimiser, state in zip(optimisers, run.optimisers, strict=False):
            optimiser.load_state_dict(state)
        clock = time.monotonic() - run.minutes * 60
        for batch in draw_batches(dataset, run.step, run.config.batch_cells, processes):
            if (done := share_done(run)) >= 1:
                return
            _set_mode(run, done)
            loss = _find_gradients(run, shared, batch, processes)
            rate = run.config.learning_rate or LEARNING_RATE
            for optimiser in optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = rate * group["scale"] * learning_rate_factor(done)
                optimiser.step()
            # On one clock, or the processes would differ in their rates and in when they stop.
            run.step, run.minutes = run.step + 1, processes.agree((time.monotonic() - clock) / 60)
            run.optimisers = [optimiser.state_dict() for optimiser in optimisers]
            yield loss.item()


@contextmanager
def _quick_handover() -> Iterator[None]:
    """After each of a step's many operators, PyTorch waits for the sampler to give up the GIL."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(5e-5)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def _find_gradients(
    run: Checkpoint, shared: nn.Module, batch: Batch, processes: Processes
) -> Tensor:
    network, device = run.network, processes.device
    network.zero_grad()
    try:
        inputs = as_tensors(batch.inputs, device)
        allowed, weights = (torch.from_numpy(a).to(device) for a in (batch.allowed, batch.weights))
        # bfloat16 has float32's range, so the loss needs no scaling.
        with torch.autocast(device.type, torch.bfloat16, enabled=processes.on_gpu):
            logits = shared(inputs).float()
        if run.start and run.config.retain:
            with torch.no_grad():
                remembered = run.start.to(device).eval()(inputs)
            loss = retaining_loss(logits, remembered, allowed, weights, run.added)
        else:
            loss = (set_losses(logits, allowed) * weights).mean()
        steadiness = _TWIN_WEIGHT * disagreement(*logits.chunk(2)) if batch.twinned else 0
        (loss + steadiness + network.regulariser()).backward()
    except torch.OutOfMemoryError as error:
        raise PcsegError(
            "A batch does not fit in the GPU's memory. Lower batch_cells in --config."
        ) from error
    if not nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
        raise PcsegError("Training diverged. Lower learning_rate in --config and start again.")
    return loss


def _set_mode(run: Checkpoint, done: float) -> None:
    """A model that is to retain what it knew keeps its averages throughout."""
    averaging = not run.config.retain and (done < _FREEZE_NORMS_AT or run.step < _STEPS_TO_AVERAGE)
    run.network.train()
    for layer in run.network.modules():
        if isinstance(layer, nn.BatchNorm1d):
            layer.momentum = max(0.02, 2 / (run.step + 2))
            layer.train(averaging)
