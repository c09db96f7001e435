import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from clouds import assert_matches_definition, batches_of_clouds, search_inputs
from pcseg_plugins import definitions, operators, torch_ops


def geometry(clouds, taps):
    queries, supports, *_ = arguments = search_inputs(clouds)
    neighbours = torch_ops.ball_query(*arguments, radius=2.0, count=7)
    torch.manual_seed(taps)
    return queries, supports, neighbours, torch.randint(-2, 3, (taps, 3)) / 2


@given(batches_of_clouds(), st.integers(1, 20))
def test_influences_match_the_definition(clouds, taps):
    arguments = geometry(clouds, taps)
    torch.testing.assert_close(
        torch_ops.kernel_influence(*arguments, sigma=1.2),
        definitions.kernel_influence(*arguments, sigma=1.2),
    )


@given(batches_of_clouds(), st.integers(1, 20), st.sampled_from([1, 5, 32, 43]))
def test_values_and_gradients_match_the_definition(clouds, taps, channels):
    _, supports, neighbours, _ = arguments = geometry(clouds, taps)
    influence = torch_ops.kernel_influence(*arguments, sigma=1.2)
    features, weights = torch.randn(len(supports), channels), torch.randn(taps, channels)
    inputs = features, neighbours, *influence, weights
    assert_matches_definition(operators.DEPTHWISE_KPCONV, inputs)


@given(batches_of_clouds())
def test_the_convolution_matches_loops_over_its_formula(clouds):
    queries, supports, neighbours, kernel_points = arguments = geometry(clouds, taps=6)
    features, weights = torch.randn(len(supports), 3), torch.randn(6, 3)
    expected = np.zeros((len(queries), 3))
    for i, h in (neighbours >= 0).nonzero().tolist():
        j = neighbours[i, h]
        squared = ((supports[j] - queries[i] - kernel_points).numpy() ** 2).sum(axis=1)
        k = squared.argmin()
        expected[i] += max(0, 1 - squared[k] ** 0.5 / 1.2) * (features[j] * weights[k]).numpy()
    influence = torch_ops.kernel_influence(*arguments, sigma=1.2)
    output = torch_ops.depthwise_kpconv(features, neighbours, *influence, weights)
    np.testing.assert_allclose(output, expected, atol=1e-4)
