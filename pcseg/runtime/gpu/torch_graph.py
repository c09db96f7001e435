"""A model file run by PyTorch alone."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import onnx
import torch
from torch import Tensor

from pcseg.core.errors import PcsegError
from pcseg.runtime.gpu.torch_nodes import FIRST_NUMBERS, MAKERS, NODES
from pcseg.runtime.gpu.torch_runner import CPU
from pcseg.runtime.graph import CustomNode, StandardPart, attributes_of
from pcseg.runtime.program import Program, Step
from pcseg_plugins import torch_ops


def torch_program(
    model: onnx.ModelProto, device: torch.device, standard: Callable[[StandardPart], Step]
) -> Program:
    """The custom nodes run on the device's kernels, and the parts between them as told."""
    return Program(model, _custom, standard, lambda weight: torch.from_numpy(weight).to(device))


def on_pytorch(model: onnx.ModelProto, device: torch.device) -> Program:
    return torch_program(model, device, partial(_standard, _sizes(model.graph), device))


def _custom(node: CustomNode) -> Step:
    function = partial(getattr(torch_ops, node.operator.name), **node.attributes)
    return function if len(node.outputs) > 1 else lambda *inputs: [function(*inputs)]


def _sizes(graph: onnx.GraphProto) -> set[str]:
    """The values that follow from shapes alone. They stay on the host, which must read them."""
    sizes, weights = set[str](), {weight.name for weight in graph.initializer}
    for node in graph.node:
        computed = set(node.input) - weights - {""}
        if node.op_type == "Shape" or (
            computed and computed <= sizes and node.op_type not in MAKERS
        ):
            sizes.update(node.output)
    return sizes


def _standard(sizes: set[str], device: torch.device, part: StandardPart) -> Step:
    graph = part.model.graph
    weights = {w.name: torch.tensor(onnx.numpy_helper.to_array(w)) for w in graph.initializer}
    nodes = [
        (node.output[0], _node(node, weights, CPU if node.output[0] in sizes else device))
        for node in graph.node
    ]

    def run(*inputs: Tensor) -> Sequence[Tensor]:
        values = dict(zip(part.inputs, inputs, strict=True))
        for output, function in nodes:
            values[output] = function(values)
        return [values[name] for name in part.outputs]

    return run


def _node(
    node: onnx.NodeProto, weights: dict[str, Tensor], device: torch.device
) -> Callable[[dict[str, Tensor]], Tensor]:
    kind, names = node.op_type, list(node.input)
    if kind not in NODES:
        raise PcsegError(f"The torch back end lacks the node {kind}. Choose another --backend.")
    placed = {"device": device} if kind in MAKERS else {}
    function = partial(NODES[kind], **attributes_of(node), **placed)

    def operand(place: int, tensor: Tensor) -> Any:
        if place >= FIRST_NUMBERS.get(kind, len(names)):
            return tensor.tolist()
        return tensor if kind == "Shape" else tensor.to(device)

    fixed = {
        i: operand(i, weights[n]) if n else None
        for i, n in enumerate(names)
        if n in weights or not n
    }
    return lambda values: function(
        *(fixed[i] if i in fixed else operand(i, values[name]) for i, name in enumerate(names))
    )
