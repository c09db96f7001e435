"""`pcseg train`, which also leaves this process's batches and last weights in its own file."""

import os

import torch

from pcseg.cli import app
from pcseg.training import fitting
from pcseg.training import run as training

descend = training.descend


def recording(run, course, team):
    numbers = []

    def batch(number):
        numbers.append(number)
        return course.batch(number)

    yield from descend(run, course._replace(batch=batch), team)
    weights = {name: weight.detach() for name, weight in run.network.named_parameters()}
    state = {"batches": numbers, "weights": weights, "clock": (run.step, run.minutes)}
    torch.save(state, f"rank{os.environ['RANK']}.pt")


fitting.descend = training.descend = recording
app()
