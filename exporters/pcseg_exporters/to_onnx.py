"""A network as an ONNX graph with one custom node for each operator call."""

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import onnx
import torch

from pcseg_exporters.folding import with_norms_folded
from pcseg_exporters.functions import OPSET, as_function, labels
from pcseg_exporters.tidying import complete_shapes, drop_notes, name_axes
from pcseg_plugins.operators import DOMAIN, OPERATORS, VERSION
from pcseg_plugins.schema import Operator


def to_onnx(network: torch.nn.Module, example: Mapping[str, torch.Tensor]) -> onnx.ModelProto:
    """The first axis of every input stays dynamic, given an example of two clouds or more."""
    dynamic = ({name: {0: torch.export.Dim.DYNAMIC} for name in example},)
    with _quiet():
        folded = with_norms_folded(network)
        with _CustomNodes():
            traced = torch.export.export(folded, (dict(example),), dynamic_shapes=dynamic)
        program = torch.onnx.export(
            traced,
            input_names=list(example),
            output_names=["logits"],
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    drop_notes(model.graph)
    name_axes(model.graph)
    complete_shapes(model.graph)
    _attach_functions(model)
    return model


class _CustomNodes(torch.overrides.TorchFunctionMode):
    """Swaps each operator for its node during the trace, which saves tracing a second time."""

    def __init__(self) -> None:
        super().__init__()
        library = getattr(torch.ops, DOMAIN)
        self._nodes = {getattr(library, op.name).default: _as_node(op) for op in OPERATORS}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._nodes.get(func, func)(*args, **(kwargs or {}))


def _attach_functions(model: onnx.ModelProto) -> None:
    custom = [node for node in model.graph.node if node.domain == DOMAIN]
    for node in custom:
        node.overload = next((a.s.decode() for a in node.attribute if a.name == "variant"), "")
    used = {(node.op_type, node.overload) for node in custom}
    model.functions.extend(as_function(op) for op in OPERATORS if (op.op_type, op.variant) in used)


def _as_node(operator: Operator) -> Callable[..., Any]:
    def node(*inputs: torch.Tensor, **attributes: Any) -> Any:
        outputs = torch.onnx.ops.symbolic_multi_out(
            f"{DOMAIN}::{operator.op_type}",
            inputs,
            attributes | labels(operator),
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
