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
from pcseg.training.optimiser import learning_rate_factor, make_optimisers
from pcseg.training.processes import Processes
from pcseg_models.network import Network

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


def set_loss(logits: Tensor, allowed: Tensor, weights: Tensor | float = 1) -> Tensor:
    """Minus the log of the probability that a point is in any of its allowed classes."""
    # PyTorch reduces a short last axis slowly, so the classes go first.
    logits, allowed = logits.T.contiguous(), allowed.T.contiguous()
    losses = logits.logsumexp(0) - logits.masked_fill(~allowed, -1e4).logsumexp(0)
    return (losses * weights).mean()


def disagreement(logits: Tensor, twins: Tensor) -> Tensor:
    """The mean of the two Kullback-Leibler divergences between each point's two answers."""
    first, second = (view.T.contiguous().log_softmax(0) for view in (logits, twins))
    return ((first.exp() - second.exp()) * (first - second)).sum(0).mean() / 2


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
            _set_mode(run.network, run.step, done)
            loss = _find_gradients(run.network, shared, batch, processes)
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
    network: Network, shared: nn.Module, batch: Batch, processes: Processes
) -> Tensor:
    network.zero_grad()
    try:
        # bfloat16 has float32's range, so the loss needs no scaling.
        with torch.autocast(processes.device.type, torch.bfloat16, enabled=processes.on_gpu):
            logits = shared(as_tensors(batch.inputs, processes.device))
        targets = (
            torch.from_numpy(part).to(processes.device) for part in (batch.allowed, batch.weights)
        )
        loss = set_loss(logits.float(), *targets)
        steadiness = _TWIN_WEIGHT * disagreement(*logits.float().chunk(2)) if batch.twinned else 0
        (loss + steadiness + network.regulariser()).backward()
    except torch.OutOfMemoryError as error:
        raise PcsegError(
            "A batch does not fit in the GPU's memory. Lower batch_cells in --config."
        ) from error
    if not nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
        raise PcsegError("Training diverged. Lower learning_rate in --config and start again.")
    return loss


def _set_mode(network: nn.Module, step: int, done: float) -> None:
    network.train()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d):
            layer.momentum = max(0.02, 2 / (step + 2))
            layer.train(done < _FREEZE_NORMS_AT or step < _STEPS_TO_AVERAGE)
