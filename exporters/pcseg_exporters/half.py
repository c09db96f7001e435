"""Float16 for the linear layers. TensorRT takes each tensor's precision from the graph."""

import copy

import onnx
from onnx import TensorProto

_PRODUCTS = {"Gemm", "MatMul"}
_ACTIVATIONS = {"Relu", "LeakyRelu"}


def with_half_layers(model: onnx.ModelProto) -> onnx.ModelProto:
    """All else stays float32: coordinates, distances, the custom nodes, inputs and logits."""
    model, halves, nodes = copy.deepcopy(model), dict[str, str](), list[onnx.NodeProto]()

    def half(name: str) -> str:
        if name not in halves:
            halves[name] = f"{name}_half"
            nodes.append(_cast(name, halves[name], TensorProto.FLOAT16))
        return halves[name]

    for node in model.graph.node:
        if node.op_type in _PRODUCTS or (node.op_type in _ACTIVATIONS and node.input[0] in halves):
            (output,) = node.output
            node.input[:] = [half(name) for name in node.input]
            node.output[0] = halves[output] = f"{output}_half"
            nodes += [node, _cast(halves[output], output, TensorProto.FLOAT)]
        else:
            nodes.append(node)
    read = {name for node in nodes for name in node.input} | {"logits"}
    kept = [copy.deepcopy(node) for node in nodes if read.intersection(node.output)]
    del model.graph.node[:]
    model.graph.node.extend(kept)
    return model


def _cast(source: str, target: str, dtype: int) -> onnx.NodeProto:
    return onnx.helper.make_node("Cast", [source], [target], to=dtype)
