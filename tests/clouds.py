"""Clouds for property tests: random, empty, tiny, duplicated, and on a lattice full of ties."""

import numpy as np
import torch
from hypothesis import strategies as st

from pcseg.model.features import SHAPE_COLUMNS
from pcseg.scene.inputs import Tile, network_inputs
from pcseg.scene.pyramid import build_pyramid
from pcseg_models.network import Problem
from pcseg_plugins import definitions, torch_ops


@st.composite
def clouds(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    count = draw(st.sampled_from([0, 1, 2, 3, 17, 90]))
    kinds = {
        "random": rng.normal(0, 1.5, (count, 3)),
        "lattice": rng.integers(-3, 4, (count, 3)) / 2,
        "copies": np.full((count, 3), 0.25),
        "scattered": rng.normal(0, 1, (count, 3)) * rng.choice([1, 500], (count, 1)),
    }
    return kinds[draw(st.sampled_from(list(kinds)))].astype(np.float32)


@st.composite
def batches_of_clouds(draw):
    """The queries' clouds, and as many clouds of supports."""
    supports = draw(st.lists(clouds(), min_size=1, max_size=3))
    return (supports if draw(st.booleans()) else [draw(clouds()) for _ in supports]), supports


def joined(clouds):
    splits = np.cumsum([0, *map(len, clouds)], dtype=np.int32)
    return torch.from_numpy(np.concatenate(clouds)), torch.from_numpy(splits)


def search_inputs(clouds):
    (queries, query_splits), (supports, support_splits) = map(joined, clouds)
    return queries, supports, query_splits, support_splits


def assert_matches_definition(operator, inputs, **attributes):
    """In the output, and in the gradient of every input that has one."""
    named = dict(zip(operator.inputs, inputs, strict=True))
    wanted = [named[name].requires_grad_() for name in operator.differentiable]
    results = []
    for module in torch_ops, definitions:
        output = getattr(module, operator.name)(*inputs, **attributes)
        gradient = torch.randn(output.shape, generator=torch.Generator().manual_seed(0))
        results.append([output, *torch.autograd.grad(output, wanted, gradient)])
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-4)


PROBLEM = Problem(cell_features=SHAPE_COLUMNS + 2, point_features=5, classes=4, grid_size=0.3)


def scattered_tile(count, levels):
    """The same `count` points on every call, in a slab that holds about one for each cell."""
    rng = np.random.default_rng(count)
    side = PROBLEM.grid_size * (count / 2) ** 0.5
    xyz, rows = rng.random((count, 3)) * [side, side, 1] + 20, np.arange(count)
    features = rng.normal(size=(count, PROBLEM.point_features)).astype(np.float32)
    pyramid = build_pyramid(
        xyz, rows, features[:, :2].copy(), np.zeros(3), PROBLEM.grid_size, levels
    )
    return Tile(rows, features, pyramid)


def scattered_batch(network, *counts):
    arrays = network_inputs([scattered_tile(count, network.levels) for count in counts])
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def stirred(kind, **settings):
    """A network in which no weight is zero and no norm is the identity."""
    torch.manual_seed(0)
    network = kind(PROBLEM, kind.settings_type(**settings))
    with torch.no_grad():
        for weight in network.parameters():
            weight += 0.02 * torch.randn_like(weight)
        for _ in range(8):
            network(scattered_batch(network, 300, 80, 150))
    return network.eval()
