"""A network as an ONNX graph with one custom node for each operator call."""

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import onnx
import torch

from pcseg_exporters.folding import with_norms_folded
from pcseg_plugins.operators import DOMAIN, OPERATORS, VERSION, Operator

OPSET = 18


def to_onnx(network: torch.nn.Module, example: Mapping[str, torch.Tensor]) -> onnx.ModelProto:
    """The first axis of every input stays dynamic."""
    library = getattr(torch.ops, DOMAIN)
    nodes = {getattr(library, operator.name).default: _as_node(operator) for operator in OPERATORS}
    dynamic = ({name: {0: torch.export.Dim.DYNAMIC} for name in example},)
    with _quiet():
        traced = torch.export.export(
            with_norms_folded(network), (dict(example),), dynamic_shapes=dynamic
        )
        program = torch.onnx.export(
            traced.run_decompositions(nodes),
            input_names=list(example),
            output_names=["logits"],
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # The exporter's notes hold stack traces, with the paths of this machine.
    for parts in (
        [graph],
        graph.node,
        graph.input,
        graph.output,
        graph.value_info,
        graph.initializer,
    ):
        for part in parts:
            del part.metadata_props[:]
    return model


def _as_node(operator: Operator) -> Callable[..., Any]:
    labels = {"plugin_namespace": DOMAIN, "plugin_version": str(VERSION)}
    if operator.variant:
        labels["variant"] = operator.variant

    def node(*inputs: torch.Tensor, **attributes: Any) -> Any:
        outputs = torch.onnx.ops.symbolic_multi_out(
            f"{DOMAIN}::{operator.op_type}",
            inputs,
            attributes | labels,
            dtypes=[getattr(torch, output.dtype) for output in operator.outputs],
            shapes=operator.output_shapes([tensor.shape for tensor in inputs], attributes),
            version=VERSION,
        )
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    return node


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of torchvision and of its own deprecations, which no user can act on."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
