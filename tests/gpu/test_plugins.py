"""The plugins in NVIDIA's lean runtime, with `enqueue` on host memory."""

import gc
import operator as arithmetic
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch

from clouds import scattered_batch
from pcseg.runtime.cpu_runner import on_onnx_runtime
from pcseg.runtime.graph import attributes_of
from pcseg.runtime.program import Program
from pcseg_exporters.parity import check_parity
from pcseg_exporters.sizes import axes_of, dtype_of, shape_of
from pcseg_plugins.operators import DOMAIN

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, of masked lanes


def reloaded_plugin(trt, node):
    """Made as the parser makes it, then cloned, serialised and made again as an engine's is."""
    types = {bytes: ("CHAR", "i1"), int: ("INT32", "i4"), float: ("FLOAT32", "f4")}
    values = attributes_of(node)
    identity = values.pop("plugin_version").decode(), values.pop("plugin_namespace").decode()
    creator, fields = trt.get_plugin_registry().get_creator(node.op_type, *identity), []
    assert set(values) <= {field.name for field in creator.field_names}
    for name, value in values.items():
        kind, dtype = types[type(value)]
        data = np.array([*value, 0] if kind == "CHAR" else [value], dtype)
        fields.append(trt.PluginField(name, data, getattr(trt.PluginFieldType, kind)))
    built = creator.create_plugin("", trt.PluginFieldCollection(fields), trt.TensorRTPhase.BUILD)
    clone = built.clone()
    del built, fields
    gc.collect(0)
    stored = clone.get_fields_to_serialize()
    assert isinstance(stored, trt.PluginFieldCollection_)
    return creator.create_plugin("", stored, trt.TensorRTPhase.RUNTIME).attach_to_context(None)


def whole_numbers(trt):
    """An `IExprBuilder` for sizes that are known. Only a builder can make the real one."""
    kinds = trt.DimensionOperation
    steps = {
        kinds.SUM: arithmetic.add, kinds.SUB: arithmetic.sub,
        kinds.PROD: arithmetic.mul, kinds.FLOOR_DIV: arithmetic.floordiv,
    }  # fmt: skip
    return SimpleNamespace(constant=int, operation=lambda kind, a, b: steps[kind](a, b))


def enqueue(trt, plugin, *inputs):
    from pcseg_plugins.trt.shapes import output_shapes

    def described(array):
        description = trt.PluginTensorDesc()
        description.dims, description.type = array.shape, getattr(trt, array.dtype.name)
        return description

    given = [array.shape for array in inputs]
    shapes = output_shapes(plugin.operator, plugin.attributes, given, whole_numbers(trt))
    dtypes = plugin.get_output_data_types([described(array).type for array in inputs])
    outputs = [
        np.full(*form) for form in zip(shapes, [77, 77], map(trt.nptype, dtypes), strict=False)
    ]
    sides = inputs, outputs
    descriptions = [list(map(described, side)) for side in sides]
    plugin.on_shape_change(*descriptions)
    plugin.enqueue(*descriptions, *([array.ctypes.data for array in side] for side in sides), 0, 0)
    return outputs


def test_a_whole_network_runs_through_the_plugins(lean, network, graph):
    inputs = scattered_batch(network, 13, 4)
    nodes = {node.output[0]: node for node in graph.graph.node}
    declared = {value.name: value for value in graph.graph.value_info}
    axes = axes_of(graph.graph.input, {name: inputs[name].shape for name in inputs})

    def on_plugin(piece):
        plugin = reloaded_plugin(lean, nodes[piece.outputs[0]])
        assert (plugin.operator, plugin.attributes) == (piece.operator, piece.attributes)

        def run(*arrays):
            outputs = enqueue(lean, plugin, *arrays)
            value = declared[piece.outputs[0]]
            assert (outputs[0].shape, outputs[0].dtype) == (shape_of(value, axes), dtype_of(value))
            return outputs

        return run

    program = Program(graph, on_plugin, on_onnx_runtime, lambda weight: weight)
    logits = program({name: tensor.numpy() for name, tensor in inputs.items()})
    with torch.no_grad():
        assert check_parity(network(inputs).numpy(), logits) < 1e-4


def node_of(op_type, **attributes):
    labels = {"plugin_namespace": DOMAIN, "plugin_version": "1"}
    return onnx.helper.make_node(op_type, [], [], domain=DOMAIN, **attributes, **labels)


def test_only_linear_tensors_of_the_declared_types_are_taken(lean, monkeypatch):
    # The lean runtime has no `TensorFormat`.
    monkeypatch.setattr(lean, "TensorFormat", SimpleNamespace(LINEAR=0), raising=False)
    plugin = reloaded_plugin(lean, node_of("NeighbourMax"))

    def taken(*forms):
        tensors = [SimpleNamespace(desc=SimpleNamespace(type=t, format=f)) for t, f in forms]
        return [plugin.supports_format_combination(place, tensors, 2) for place in range(3)]

    assert taken((lean.float32, 0), (lean.int32, 0), (lean.float32, 0)) == [True] * 3
    assert taken((lean.float16, 0), (lean.int64, 0), (lean.float32, 1)) == [False] * 3


def test_a_failure_in_enqueue_is_kept_for_the_runner(lean, monkeypatch):
    from pcseg_plugins.trt.plugin import failure

    def exhausted(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr("pcseg_plugins.gpu.neighbour_max", exhausted)
    plugin = reloaded_plugin(lean, node_of("NeighbourMax"))
    with pytest.raises(torch.OutOfMemoryError) as caught:
        enqueue(lean, plugin, np.ones((0, 2), "f4"), np.ones((0, 1), "i4"))
    assert failure.pop() is caught.value
