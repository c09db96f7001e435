import copy
from pathlib import Path

import onnx
import onnxruntime
import pytest
import torch

from clouds import scattered_batch, stirred
from pcseg.model.model_file import ModelFile
from pcseg.runtime.cpu_runner import CpuRunner
from pcseg.runtime.gpu.cuda_graph import CudaGraph
from pcseg.runtime.gpu.torch_graph import on_pytorch
from pcseg.runtime.gpu.torch_runner import CPU
from pcseg_exporters.parity import check_parity
from pcseg_exporters.sizes import footprint
from pcseg_exporters.to_onnx import to_onnx
from pcseg_models import ARCHITECTURES, CLASSIFIERS

# The options that the presets leave out, at the least depth that uses them.
POINTNET = {
    "width": 0.125, "depth": 1, "grouping": "nearest", "pooling": "weighted-mean",
    "whole_cloud": [{"widths": [64], "raw": True}],
}  # fmt: skip
KPCNN = {"width": 4, "depth": 2, "deformable_blocks": 1, "modulated": True, "down": "max-pool"}


@pytest.fixture(
    scope="module",
    params=[(ARCHITECTURES["pointnet2-ssg"], POINTNET), (CLASSIFIERS["kpconv-deform"], KPCNN)],
    ids=["pointnet2", "kp-cnn"],
)
def exported(request):
    kind, settings = request.param
    network = stirred(kind, **settings)
    return network, to_onnx(network, scattered_batch(network, 300, 120))


@pytest.mark.parametrize("counts", [[411], [1], [2, 0, 90, 1, 33]])
def test_the_runtimes_agree_at_other_sizes(exported, counts):
    network, model = exported
    inputs = scattered_batch(network, *counts)
    with torch.no_grad():
        expected = network(inputs).numpy()
    arrays = {name: tensor.numpy() for name, tensor in inputs.items()}
    stock = onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    assert check_parity(expected, CpuRunner(ModelFile(model, card=None)).run(arrays)) < 1e-3
    assert check_parity(expected, stock.run(None, arrays)[0]) < 1e-3
    assert check_parity(expected, on_pytorch(model, CPU)(inputs).numpy()) < 1e-3
    assert check_parity(expected, CudaGraph(model, CPU)(inputs).numpy()) < 1e-3


def test_the_file_is_valid_folded_and_free_of_paths(exported):
    _, model = exported
    onnx.checker.check_model(model, full_check=True)
    assert not {node.op_type for node in model.graph.node} & {"BatchNormalization", "NonZero"}
    for folder in Path(torch.__file__).parent, Path(__file__).parents[2] / "models":
        assert str(folder).encode() not in model.SerializeToString()


def test_the_dynamic_axes_have_names(exported):
    _, model = exported
    rows = {
        value.name: value.type.tensor_type.shape.dim[0].dim_param for value in model.graph.input
    }
    names = "point_features", "parents0", "points0", "features0", "splits0"
    assert [rows[name] for name in names] == ["points", "points", "cells0", "cells0", "splits"]


def test_the_footprint_is_that_of_the_tensors_which_a_run_makes(exported):
    network, model = exported
    inputs = {name: tensor.numpy() for name, tensor in scattered_batch(network, 70, 9, 31).items()}
    exposed = copy.deepcopy(model)
    exposed.graph.output.extend(model.graph.value_info)
    session = onnxruntime.InferenceSession(
        exposed.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    made = [*inputs.values(), *session.run(None, inputs)]
    expected = sum(array.nbytes for array in made), max(array.size for array in made)
    assert footprint(model.graph, {name: inputs[name].shape for name in inputs}) == expected
