"""Splitting an ONNX graph into custom nodes and the standard parts between them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import onnx

from pcseg.core.errors import PcsegError
from pcseg_plugins.operators import DOMAIN, find
from pcseg_plugins.schema import Operator


@dataclass(frozen=True)
class CustomNode:
    inputs: list[str]
    outputs: list[str]
    operator: Operator
    attributes: dict[str, Any]


@dataclass(frozen=True)
class StandardPart:
    inputs: list[str]
    outputs: list[str]
    model: onnx.ModelProto


def split(model: onnx.ModelProto) -> Iterator[CustomNode | StandardPart]:
    """The pieces in the order in which they run. What works on every point is a part apart."""
    graph = model.graph
    last_use = {name: place for place, node in enumerate(graph.node) for name in node.input}
    last_use |= {output.name: len(graph.node) for output in graph.output}
    weights = {weight.name: weight for weight in graph.initializer}
    types = {value.name: value for value in (*graph.input, *graph.value_info, *graph.output)}
    end = 0

    def kind(node: onnx.NodeProto) -> tuple[bool, bool]:
        return node.domain == DOMAIN, counts_points(types.get(node.output[0]))

    for (custom, _), run in itertools.groupby(graph.node, kind):
        nodes = list(run)
        end += len(nodes)
        if custom:
            yield from map(custom_node, nodes)
            continue
        made = [name for node in nodes for name in node.output]
        needed = sorted({name for node in nodes for name in node.input} - {*made, ""})
        inputs = [name for name in needed if name not in weights]
        outputs = [name for name in made if last_use.get(name, -1) >= end]
        part = onnx.helper.make_graph(
            nodes,
            "part",
            [types[name] for name in inputs],
            [types[name] for name in outputs],
            [weights[name] for name in needed if name in weights],
        )
        opsets = [opset for opset in model.opset_import if opset.domain != DOMAIN]
        whole = onnx.helper.make_model(part, opset_imports=opsets, ir_version=model.ir_version)
        yield StandardPart(inputs, outputs, whole)


def counts_points(value: onnx.ValueInfoProto | None) -> bool:
    """Whether the value has a row for each point, and not for each cell."""
    first = value.type.tensor_type.shape.dim[:1] if value else []
    return [axis.dim_param for axis in first] == ["points"]


def custom_node(node: onnx.NodeProto) -> CustomNode:
    values = attributes_of(node)
    operator = find(node.op_type, values.get("variant", b"").decode())
    if operator is None:
        raise PcsegError(f"The model needs the operator {node.op_type}. Upgrade pcseg to use it.")
    attributes = {name: values[name] for name in operator.attributes}
    return CustomNode(list(node.input), list(node.output), operator, attributes)


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {value.name: onnx.helper.get_attribute_value(value) for value in node.attribute}
