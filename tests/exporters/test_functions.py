from functools import cache

import onnx
import onnxruntime
import pytest
import torch
from hypothesis import given, settings

from clouds import batches_of_clouds
from operands import attributes_of, inputs_for
from pcseg_exporters.functions import OPSET, as_function, labels
from pcseg_exporters.symbols import onnx_type
from pcseg_plugins.operators import DOMAIN, OPERATORS, VERSION


@cache
def stock_session(number):
    operator, make = OPERATORS[number], onnx.helper

    def typed(signatures):
        return [
            make.make_tensor_value_info(name, onnx_type(form.dtype), [None] * len(form.axes))
            for name, form in signatures.items()
        ]

    outputs = {f"output{place}": form for place, form in enumerate(operator.outputs)}
    node = make.make_node(
        operator.op_type, operator.inputs, outputs, domain=DOMAIN, overload=operator.variant,
        **attributes_of(operator), **labels(operator),
    )  # fmt: skip
    model = make.make_model(
        make.make_graph([node], "one", typed(operator.inputs), typed(outputs)),
        opset_imports=[make.make_opsetid("", OPSET), make.make_opsetid(DOMAIN, VERSION)],
        functions=[as_function(operator)],
        ir_version=10,
    )
    onnx.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )


@pytest.mark.parametrize("number", range(len(OPERATORS)), ids=[op.name for op in OPERATORS])
@settings(max_examples=50)
@given(clouds=batches_of_clouds())
def test_stock_onnx_runtime_gives_what_the_kernel_gives(number, clouds):
    operator = OPERATORS[number]
    inputs = {name: tensor.numpy() for name, tensor in inputs_for(operator, clouds).items()}
    expected = operator.forward(*inputs.values(), **attributes_of(operator))
    shapes = operator.output_shapes([x.shape for x in inputs.values()], attributes_of(operator))
    assert [output.shape for output in expected] == shapes
    actual = stock_session(number).run(None, inputs)
    torch.testing.assert_close(actual, list(expected), atol=1e-4, rtol=1e-5)
