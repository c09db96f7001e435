"""For each model file named on stdin, print what TensorRT for RTX makes of it, as JSON.

It has NVIDIA's real parser and builder, but aborts the process once a plugin is returned to it.
"""

import json
import os
import sys

import onnx
import tensorrt_rtx as trt

sys.modules["tensorrt"] = trt
answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)  # TensorRT logs to stdout

from pcseg_exporters.half import with_half_layers  # noqa: E402
from pcseg_exporters.sizes import axes_of, batch_shapes, shape_of  # noqa: E402
from pcseg_exporters.to_tensorrt import Profile, to_tensorrt  # noqa: E402
from pcseg_plugins.operators import DOMAIN  # noqa: E402
from pcseg_plugins.trt.plugin import Creator  # noqa: E402

made, create = [], Creator.create_plugin
resizing, serialise = [], trt.Builder.build_serialized_network


def record_and_refuse(*arguments):
    plugin = create(*arguments)
    made.append([plugin.operator.name, plugin.attributes])
    raise RuntimeError("recorded")


def record_resizing(builder, network, config):
    resizing.append(config.get_preview_feature(trt.PreviewFeature.RUNTIME_ACTIVATION_RESIZE_10_10))
    return serialise(builder, network, config)


def part_of(model, nodes):
    """Whatever these nodes take from the others becomes an input, and what they give an output."""
    graph, part = model.graph, onnx.ModelProto()
    read, written = (
        {name for n in nodes for name in getattr(n, side)} for side in ("input", "output")
    )
    wanted = {name for node in graph.node if node not in nodes for name in node.input} | {"logits"}
    values = {value.name: value for value in (*graph.input, *graph.value_info, *graph.output)}
    weights = {weight.name: weight for weight in graph.initializer if weight.name in read}
    inputs = [values[name] for name in sorted(read - written - {*weights, ""})]
    outputs = [values[name] for name in sorted(written & wanted)]
    part.CopyFrom(model)
    part.graph.CopyFrom(onnx.helper.make_graph(nodes, "part", inputs, outputs, weights.values()))
    return part


def build(model, nodes, timings=b""):
    part, bounds = part_of(model, nodes), []
    for points, clouds in (1, 1), (5_000, 2), (200_000, 64):
        axes = axes_of(model.graph.input, batch_shapes(model.graph, points, clouds))
        bounds.append({value.name: shape_of(value, axes) for value in part.graph.input})
    return to_tensorrt(part, Profile(*bounds), timings)


Creator.create_plugin = record_and_refuse
trt.Builder.build_serialized_network = record_resizing
for line in sys.stdin:
    path, precision = line.rstrip("\n").rsplit(" ", 1)
    model = onnx.load(path)
    model = with_half_layers(model) if precision == "float16" else model
    made.clear()
    refusals = []
    for node in (node for node in model.graph.node if node.domain == DOMAIN):
        try:
            build(model, [node])
        except RuntimeError as error:
            refusals.append(str(error))
    built = build(model, [node for node in model.graph.node if node.domain != DOMAIN], b"damaged")
    answer = {"made": made, "refusals": refusals, "plan": len(built.plan), "shrinks": resizing[-1]}
    print(json.dumps(answer), file=answers)
