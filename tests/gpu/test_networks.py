"""What the GPU asks of the six networks and their graphs, on the CPU and the meta device."""

import copy

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from clouds import scattered_batch
from pcseg.runtime.gpu.cuda_graph import CudaGraph
from pcseg.runtime.gpu.torch_graph import on_pytorch
from pcseg.runtime.gpu.torch_runner import CPU
from pcseg_exporters.half import with_half_layers
from pcseg_exporters.parity import HALF_TOLERANCE, check_parity
from pcseg_exporters.sizes import dtype_of
from pcseg_plugins.operators import DOMAIN

META = torch.device("meta")  # refuses to mix with CPU tensors, and to be read by the host


@pytest.mark.parametrize("backend", [on_pytorch, CudaGraph], ids=["torch", "io-binding"])
def test_the_back_ends_programs_match_the_network(network, graph, backend):
    program = backend(graph, CPU)
    for counts in [211], [1], [2, 90, 1, 33]:
        inputs = scattered_batch(network, *counts)
        with torch.no_grad():
            assert check_parity(network(inputs).numpy(), program(inputs).numpy()) < 1e-3


def test_every_tensor_stays_on_the_device(network, graph):
    inputs = {name: tensor.to(META) for name, tensor in scattered_batch(network, 40, 9).items()}
    for forward in copy.deepcopy(network).to(META), on_pytorch(graph, META):
        logits = forward(inputs)
        assert (logits.device, logits.shape) == (META, (49, 4))


def test_mixed_precision_keeps_the_gradients_direction(network):
    inputs, gradients = scattered_batch(network, 200, 90), []
    for mixed in False, True:
        trained = copy.deepcopy(network).train()
        torch.manual_seed(0)
        with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
            logits = trained(inputs)
        assert logits.dtype == (torch.bfloat16 if mixed else torch.float32)
        (logits.float().square().mean() + trained.regulariser()).backward()
        gradients.append(torch.cat([weight.grad.flatten() for weight in trained.parameters()]))
    assert torch.cosine_similarity(*gradients, dim=0) > 0.8


def test_half_precision_leaves_the_geometry_alone(network, graph):
    half = with_half_layers(graph)
    onnx.checker.check_model(half, full_check=True)
    types = {v.name: dtype_of(v) for v in onnx.shape_inference.infer_shapes(half).graph.value_info}
    for node in half.graph.node:
        found = {types.get(name) for name in node.input} - {None}
        assert node.op_type != "Gemm" or found == {np.dtype("float16")}
        assert node.domain != DOMAIN or np.dtype("float16") not in found

    # Every neighbour, tap and centre must be the same, to the last index.
    chosen = [name for node in graph.graph.node if node.domain == DOMAIN for name in node.output]
    indices = [v for v in graph.graph.value_info if v.name in chosen and dtype_of(v) == np.int32]
    inputs, results = {k: v.numpy() for k, v in scattered_batch(network, 90, 33).items()}, []
    for model in copy.deepcopy(graph), half:
        model.graph.output.extend(indices)
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), providers=["CPUExecutionProvider"]
        )
        results.append(session.run(None, inputs))
    assert 0 < check_parity(results[0][0], results[1][0], HALF_TOLERANCE) < 0.02
    np.testing.assert_equal(results[0][1:], results[1][1:])
