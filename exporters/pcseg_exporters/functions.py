"""An operator's definition as an ONNX function, which lets any runtime run its nodes."""

import onnx

from pcseg_exporters.symbols import Symbol, Tape
from pcseg_exporters.translations import trace
from pcseg_plugins import definitions
from pcseg_plugins.operators import DOMAIN, VERSION
from pcseg_plugins.schema import Operator

OPSET = 18


def labels(operator: Operator) -> dict[str, str]:
    """The attributes by which TensorRT and pcseg find a node's kernel."""
    return {"plugin_namespace": DOMAIN, "plugin_version": str(VERSION)} | operator.variant_attribute


def as_function(operator: Operator) -> onnx.FunctionProto:
    """The variants of one type are overloads, and a node names the one that it needs."""
    tape = Tape()
    inputs = [Symbol(tape, name, signature.dtype) for name, signature in operator.inputs.items()]
    attributes = {name: _attribute(tape, name, kind) for name, kind in operator.attributes.items()}
    outputs = trace(getattr(definitions, operator.name), *inputs, **attributes)
    return onnx.helper.make_function(
        DOMAIN,
        operator.op_type,
        list(operator.inputs),
        [output.name for output in outputs],
        tape.nodes,
        [onnx.helper.make_opsetid("", OPSET)],
        attributes=[*operator.attributes, *labels(operator)],
        overload=operator.variant or None,
    )


def _attribute(tape: Tape, name: str, kind: type) -> Symbol:
    """A constant that takes its value from the calling node."""
    constant = tape.emit("Constant", "float32" if kind is float else "int64")
    form = onnx.AttributeProto.FLOAT if kind is float else onnx.AttributeProto.INT
    tape.nodes[-1].attribute.add(name=f"value_{kind.__name__}", type=form, ref_attr_name=name)
    return constant
