import copy

import pytest
import torch
from pydantic import ValidationError

from clouds import PROBLEM, scattered_batch, stirred
from pcseg_models import ARCHITECTURES, CLASSIFIERS
from pcseg_models.kpconv_lite import Kernel, LiteSettings, Rises
from pcseg_models.network import Level

NARROW = {"kpconv": {"width": 4}, "pointnet2": {"width": 0.125}}
SSG, DEFORM = ARCHITECTURES["pointnet2-ssg"], ARCHITECTURES["kpconv-deform"]
PRESETS = [
    (kind, {} if name == "kpconv-lite" else NARROW[name.split("-")[0]])
    for name, kind in [*ARCHITECTURES.items(), *CLASSIFIERS.items()]
]
OPTIONS = [(ARCHITECTURES["kpconv-lite"], {"rises": 4})]
OPTIONS += [
    (SSG, {"width": 0.125, "depth": 2} | option)
    for option in (
        {"pooling": "mean", "offsets": False},
        {"pooling": "weighted-mean", "grouping": "nearest"},
        {"pooling": "max-and-mean", "whole_cloud": [{"widths": [64], "after_pooling": [32]}]},
    )
] + [
    (DEFORM, {"width": 4} | option)
    for option in (
        {"depth": 3, "down": "max-pool", "blocks": 2, "modulated": True},
        {"depth": 1, "kernel_points": 1},
    )
]
every_network = pytest.mark.parametrize(("kind", "settings"), PRESETS + OPTIONS)


@every_network
def test_a_cloud_gives_the_same_logits_alone_and_anywhere_in_a_batch(kind, settings):
    network, counts = stirred(kind, **settings), [1, 201, 0, 2, 37, 201]
    with torch.no_grad():
        together = network(scattered_batch(network, *counts))
        alone = [network(scattered_batch(network, count)) for count in counts]
    rows = len(counts) if kind in CLASSIFIERS.values() else sum(counts)
    assert together.shape == (rows, PROBLEM.classes)
    assert together.std(dim=0).min() > 1e-3
    torch.testing.assert_close(together, torch.cat(alone), atol=1e-4, rtol=1e-4)


@every_network
def test_every_weight_gets_a_gradient_and_tiny_batches_train(kind, settings):
    network = stirred(kind, **settings).train()
    for counts in [1], [2, 0], [700, 3, 150]:
        network.zero_grad()
        loss = network(scattered_batch(network, *counts)).square().mean() + network.regulariser()
        loss.backward()
        assert all(weight.grad.isfinite().all() for weight in network.parameters())
    assert all(weight.grad.any() for weight in network.parameters())
    assert copy.deepcopy(network).regulariser() == 0


def test_rises_sum_the_heights_of_the_neighbours_above_a_cell_at_any_altitude():
    torch.manual_seed(0)
    points = torch.rand(60, 3) * 4 + torch.tensor([0, 0, 50])
    level = Level(points, None, torch.tensor([0, 60], dtype=torch.int32), None)
    rises, around = Rises(3, 15, cell_size=1), Kernel(1, LiteSettings())(level, level)
    neighbours, taps, influences = around
    above = (points[neighbours.long(), 2] - points[:, 2:]) * (neighbours >= 0)
    sums = ((above * influences)[..., None] * rises.taps[taps.long()]).sum(dim=1)
    expected = 2 * sums / (sums.abs() + 0.15)
    torch.testing.assert_close(rises(level, around), expected, atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ("kind", "millions", "tolerance"),
    [
        (SSG, 0.97, 0.005),
        (ARCHITECTURES["kpconv"], 14.1, 0.2),
        (CLASSIFIERS["pointnet2-ssg"], 1.47, 0.01),
    ],
)
def test_the_presets_have_as_many_weights_as_in_the_papers(kind, millions, tolerance):
    weights = sum(weight.numel() for weight in kind(PROBLEM, kind.settings_type()).parameters())
    assert weights / 1e6 == pytest.approx(millions, abs=tolerance)


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        (SSG, {"depth": 5}, "depth cannot exceed"),
        (SSG, {"decoder": [[8]]}, "decoder needs"),
        (SSG, {"abstractions": []}, "at least 1"),
        (CLASSIFIERS["pointnet2-mrg"], {"whole_cloud": []}, "at least 1"),
        (DEFORM, {"neighbours": [8]}, "one cap for each"),
    ],
)
def test_settings_that_do_not_fit_together_are_refused(kind, settings, message):
    with pytest.raises(ValidationError, match=message):
        kind.settings_type(**settings)
