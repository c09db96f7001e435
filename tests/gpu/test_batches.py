"""Filling a GPU's budget, and shrinking it."""

import threading
from itertools import pairwise

import numpy as np
import pytest
import torch

import pcseg
from pcseg.prediction import logits
from pcseg.runtime.gpu.budget import BatchLimits
from pcseg.runtime.gpu.torch_runner import TorchRunner
from pcseg.runtime.loading import read_model
from pcseg.scene.screening import store_cloud
from pcseg.scene.tiling import tiles
from pcseg.synthetic import generate_scene

GRID = 0.5  # which the numbers of points below assume


@pytest.fixture(scope="module")
def card():
    return read_model(None).card.model_copy(update={"margin": 0, "grid_size": GRID})


@pytest.fixture(scope="module")
def scene():
    return store_cloud(generate_scene(3, size=64, density=1), GRID)


def echo(card, memory, batches):
    """A runner that answers with the points' features, in a memory of so many points."""

    def forward(inputs):
        batches.append(len(inputs["point_features"]))
        if batches[-1] > memory:
            raise torch.OutOfMemoryError
        return inputs["point_features"]

    return TorchRunner(forward, card)


def answers(scene, runner, budget):
    runner.budget = budget
    parts = logits.map_logits(lambda answer: answer[1:], scene, tiles(scene, 16), runner, 2)
    return [np.concatenate(side) for side in zip(*parts, strict=True)]


def test_batches_fill_the_budget(scene, card):
    expected, batches = answers(scene, echo(card, np.inf, []), None), []
    np.testing.assert_equal(answers(scene, echo(card, np.inf, batches), 1500), expected)
    assert 750 < min(batches[:-1]) <= max(batches) <= 1500


def test_batches_shrink_until_they_fit_and_stay_small(scene, card):
    expected, batches = answers(scene, echo(card, np.inf, []), None), []
    runner = echo(card, 900, batches)
    np.testing.assert_equal(answers(scene, runner, 10**6), expected)
    failures = [size for size in batches if size > 900]
    assert failures
    assert all(later <= earlier / 2 for earlier, later in pairwise(failures))
    assert runner.budget <= 900


def test_a_tile_that_cannot_fit_names_the_fix(scene, card):
    with pytest.raises(pcseg.PcsegError, match="--tile-size"):
        answers(scene, echo(card, 10, []), 10**6)


def test_tiles_are_prepared_while_the_gpu_works(scene, card, monkeypatch):
    working, overlapped, prepare, seen = (
        threading.Event(),
        threading.Event(),
        logits.prepare_tile,
        [],
    )

    def prepare_late(*arguments):
        seen.append(arguments)
        if len(seen) > 4 and working.wait(30):
            overlapped.set()
        return prepare(*arguments)

    def forward(inputs):
        working.set()
        assert overlapped.wait(30)
        return inputs["point_features"]

    monkeypatch.setattr("pcseg.scene.tiling.BATCH_POINTS", 1)
    monkeypatch.setattr(logits, "prepare_tile", prepare_late)
    assert len(answers(scene, TorchRunner(forward, card), 1)[0]) == scene.counts.sum()


def test_the_budget_follows_the_free_memory(monkeypatch):
    limits, budgets = BatchLimits.of(read_model(None)), []
    full = limits.most_points * limits.bytes_per_point
    for free in full // 4, full // 2, 2 * full:
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _, free=free: (free, 4 * full))
        budgets.append(limits.budget(torch.device("cuda")))
    assert 0.5 < budgets[0] * limits.bytes_per_point / (full // 4) < 1
    assert budgets[1:] == [pytest.approx(2 * budgets[0], abs=1), limits.most_points]
