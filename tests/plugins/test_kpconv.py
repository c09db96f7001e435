import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from clouds import assert_matches_definition, batches_of_clouds, search_inputs
from pcseg_plugins import operators, torch_ops

SIGMA = 1.2
MANY_BLOCKS = [[np.random.default_rng(0).normal(0, 3, (700, 3)).astype(np.float32)]] * 2


def rigid_inputs(clouds, taps, channels):
    queries, supports, *_ = arguments = search_inputs(clouds)
    neighbours = torch_ops.ball_query(*arguments, radius=2.5, count=11)
    torch.manual_seed(taps)
    features, weights = torch.randn(len(supports), channels), torch.randn(4, taps * channels)
    kernel_points = torch.randn(taps, 3)
    kernel_points[0] = 0
    return features, neighbours, queries, supports, weights, kernel_points


def check_both_forms(clouds, taps, channels):
    *shared, kernel_points = inputs = rigid_inputs(clouds, taps, channels)
    assert_matches_definition(operators.RIGID_KPCONV, inputs, sigma=SIGMA)
    count = len(inputs[1])
    # Some stay in place, where a neighbour can lie exactly on a kernel point.
    moved = kernel_points + torch.randn(count, taps, 3) * torch.randint(2, (count, 1, 1))
    inputs = *shared, moved, 2 * torch.rand(count, taps)
    assert_matches_definition(operators.DEFORMABLE_KPCONV, inputs, sigma=SIGMA)


@given(batches_of_clouds(), st.integers(1, 20), st.sampled_from([1, 5, 43]))
def test_values_and_gradients_match_the_definitions(clouds, taps, channels):
    check_both_forms(clouds, taps, channels)


def test_blocks_of_queries_join_up():
    check_both_forms(MANY_BLOCKS, taps=15, channels=32)


@settings(max_examples=25)
@given(batches_of_clouds())
def test_the_convolution_matches_loops_over_its_formula(clouds):
    inputs = rigid_inputs(clouds, taps=5, channels=3)
    features, neighbours, queries, supports, weights, kernel_points = (x.numpy() for x in inputs)
    expected = np.zeros((len(queries), 4))
    for i, h in np.argwhere(neighbours >= 0):
        j = neighbours[i, h]
        for point, matrix in zip(kernel_points, np.split(weights, 5, axis=1), strict=True):
            distance = np.linalg.norm(supports[j] - queries[i] - point)
            expected[i] += max(0, 1 - distance / SIGMA) * matrix @ features[j]
    np.testing.assert_allclose(torch_ops.rigid_kpconv(*inputs, sigma=SIGMA), expected, atol=1e-4)


def test_rigid_matches_the_layer_of_open3d_ml(tmp_path, monkeypatch):
    pytest.importorskip("open3d")
    peer = pytest.importorskip("open3d._ml3d.torch.models.kpconv")
    monkeypatch.chdir(tmp_path)  # it saves its kernel points in the working directory
    features, neighbours, queries, supports, *_ = rigid_inputs(MANY_BLOCKS, taps=15, channels=8)
    layer = peer.KPConv(15, 3, 8, 6, KP_extent=SIGMA, radius=2.5).requires_grad_(False)
    expected = layer(queries, supports, neighbours.long() % (len(supports) + 1), features)
    weights = layer.weights.flatten(0, 1).T
    output = torch_ops.rigid_kpconv(
        features, neighbours, queries, supports, weights, layer.kernel_points, sigma=SIGMA
    )
    assert expected.abs().mean() > 0.01
    torch.testing.assert_close(output, expected, atol=1e-5, rtol=1e-4)
