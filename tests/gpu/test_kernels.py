"""The Triton kernels against the definitions, in the interpreter or on the GPU."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings

from clouds import batches_of_clouds, joined
from operands import attributes_of, inputs_for
from pcseg_plugins import definitions, operators
from pcseg_plugins.operators import DOMAIN, OPERATORS
from pcseg_plugins.torch_ops import triton_backward, triton_forward

pytest.importorskip("triton")
pytestmark = [
    pytest.mark.on_gpu,
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),  # NumPy's, of masked lanes
]

every_operator = pytest.mark.parametrize("operator", OPERATORS, ids=lambda op: op.name)
SEARCHES = operators.BALL_QUERY, operators.NEAREST_NEIGHBOURS


def assert_matches(device, operator, inputs, attributes):
    """Integers are compared exactly, whatever the tolerance."""
    wanted = [inputs[name].requires_grad_() for name in operator.differentiable]
    expected = getattr(definitions, operator.name)(*inputs.values(), **attributes)
    placed = [tensor.to(device) for tensor in inputs.values()]
    actual = triton_forward(operator, *placed, **attributes)
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4, check_device=False)
    if wanted:
        gradient = torch.randn(expected.shape)
        found = triton_backward(operator, gradient.to(device), *placed, **attributes)
        torch.testing.assert_close(
            found if len(wanted) > 1 else (found,),
            torch.autograd.grad(expected, wanted, gradient),
            atol=1e-3,
            rtol=1e-4,
            check_device=False,
        )


def lattice(count, spread=1.0):
    """Full of ties."""
    return (np.random.default_rng(count).normal(0, spread, (count, 3)) * 4).round().astype("f") / 4


@every_operator
@settings(max_examples=8)
@given(clouds=batches_of_clouds())
def test_odd_clouds(device, operator, clouds):
    queries, supports = clouds
    few = [cloud[:9] for cloud in queries], [cloud[:40] for cloud in supports]
    assert_matches(device, operator, inputs_for(operator, few), attributes_of(operator))


@every_operator
def test_sizes_that_span_several_blocks(device, operator, monkeypatch):
    monkeypatch.setattr("pcseg_plugins.gpu.kpconv._BLOCK_VALUES", 17 * 70 * 2)
    queries = 3 if "sigma" in operator.attributes and operator.differentiable else 33
    clouds = [lattice(queries), lattice(0), lattice(2)], [lattice(150), lattice(4), lattice(6)]
    inputs = inputs_for(operator, clouds, count=18, taps=17, channels=70)
    assert_matches(device, operator, inputs, attributes_of(operator, count=18, stride=9))


@pytest.mark.parametrize(
    ("radius", "count", "spread", "shift"),
    [(0.5, 4, 1, 0), (0.26, 3, 0.5, 3e5), (1.0, 70, 0.4, 0), (1e30, 1, 3, 0)],
)
def test_the_grid_hides_no_neighbour(device, radius, count, spread, shift):
    cloud = lattice(120, spread) + np.float32(shift)
    inputs = inputs_for(operators.BALL_QUERY, ([cloud[: 120 // count + 3]], [cloud]))
    assert_matches(device, operators.BALL_QUERY, inputs, {"radius": radius, "count": count})


def test_sampling_with_buckets_of_several_chunks(device, monkeypatch):
    monkeypatch.setattr("pcseg_plugins.gpu.farthest._BUCKETS", 8)
    monkeypatch.setattr("pcseg_plugins.gpu.farthest._CHUNK", 8)
    inputs = dict(zip(["points", "splits"], joined([lattice(99), lattice(20)]), strict=True))
    assert_matches(device, operators.FARTHEST_POINT_SAMPLE, inputs, {"stride": 4})


def test_the_z_order_keeps_clouds_apart_and_near_points_together(device):
    from pcseg_plugins.gpu.z_order import z_order

    square = np.random.default_rng(0).permutation(np.indices((16, 16, 1)).reshape(3, -1).T)
    points, splits = joined([square.astype("f")] * 2)
    order = z_order(points.to(device), splits.to(device)).cpu()
    assert sorted(order[:256].tolist()) == list(range(256))
    assert np.ptp(points[order].view(-1, 16, 3).numpy(), axis=1).max() == 3


@pytest.mark.parametrize("operator", [*SEARCHES, operators.FARTHEST_POINT_SAMPLE])
def test_rows_of_no_cloud(device, operator):
    inputs = inputs_for(operator, ([lattice(7)], [lattice(7)]))
    shortened = {name: torch.tensor([0, 4]).int() for name in inputs if "splits" in name}
    assert_matches(device, operator, inputs | shortened, attributes_of(operator))


def test_the_first_of_equal_maxima_takes_the_gradient(device):
    inputs = inputs_for(operators.NEIGHBOUR_MAX, ([lattice(9)], [lattice(9)]))
    assert_matches(device, operators.NEIGHBOUR_MAX, inputs | {"features": -torch.ones(9, 2)}, {})


@every_operator
def test_arbitrary_data_stays_within_the_tensors(device, operator):
    """TensorRT's builder may feed anything. An index this wild would end the process."""
    inputs = inputs_for(operator, ([lattice(3), lattice(2)], [lattice(9), lattice(4)]))
    for tensor in inputs.values():
        wild = (
            [-(2**31), 2**30, 2**31 - 1, 3] if tensor.dtype == torch.int32 else [np.nan, np.inf, 1]
        )
        tensor.view(-1).copy_(torch.tensor(wild).repeat(tensor.numel())[: tensor.numel()])
    placed = [tensor.to(device) for tensor in inputs.values()]
    outputs = triton_forward(operator, *placed, **attributes_of(operator))
    first = outputs[0] if isinstance(outputs, tuple) else outputs
    assert first.is_floating_point() or ((first >= -1) & (first < 13)).all()


@every_operator
def test_pytorch_sends_cuda_tensors_to_the_kernels(operator):
    for name in [operator.name] + [f"{operator.name}_backward"] * bool(operator.backward):
        assert getattr(getattr(torch.ops, DOMAIN), name).default.has_kernel_for_dispatch_key(
            torch.DispatchKey.CUDA
        )
