"""`pcseg train`, which also leaves this process's batches and last weights in its own file."""

import os

import torch

from pcseg.cli import app
from pcseg.training import fitting
from pcseg.training import run as training

train_steps = training.train_steps


def recording(run, dataset, processes):
    numbers = []

    def batch(number, drawers):
        numbers.append(number)
        return dataset.batch(number, drawers=drawers)

    yield from train_steps(run, dataset._replace(batch=batch), processes)
    weights = {name: weight.detach() for name, weight in run.network.named_parameters()}
    state = {"batches": numbers, "weights": weights, "clock": (run.step, run.minutes)}
    torch.save(state, f"rank{os.environ['RANK']}.pt")


fitting.train_steps = training.train_steps = recording
app()
