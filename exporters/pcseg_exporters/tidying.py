"""Making an exported graph fit to hand on."""

import re
from typing import Any

import onnx

from pcseg_models.network import first_axis

_SYMBOL = re.compile(r"\b[su]\d+\b")


def drop_notes(graph: onnx.GraphProto) -> None:
    """The exporter's notes hold stack traces, with the paths of this machine."""
    parts: list[Any] = [graph, *graph.node, *graph.initializer, *_values(graph)]
    for part in parts:
        del part.metadata_props[:]


def name_axes(graph: onnx.GraphProto) -> None:
    """Replace the tracer's symbols, also inside sizes such as `(s12 + 3*s7 - 3)//4`."""
    names = {
        value.type.tensor_type.shape.dim[0].dim_param: first_axis(value.name)
        for value in graph.input
    }
    for value in _values(graph):
        for axis in value.type.tensor_type.shape.dim:
            if axis.dim_param:
                axis.dim_param = _SYMBOL.sub(lambda s: names.get(s[0], s[0]), axis.dim_param)


def complete_shapes(graph: onnx.GraphProto) -> None:
    """The exporter forgets the length of a list of indices when it flattens and casts it."""
    shapes = {value.name: value.type.tensor_type.shape for value in _values(graph)}
    for node in graph.node:
        if node.op_type in ("Reshape", "Cast") and node.input[0] in shapes:
            before, after = shapes[node.input[0]], shapes[node.output[0]]
            if len(before.dim) == len(after.dim) == 1:
                after.CopyFrom(before)


def _values(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    return [*graph.input, *graph.output, *graph.value_info]
