"""How large the tensors of an exported graph are, for inputs of given shapes."""

import ast
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
import onnx

from pcseg_models.network import first_axis

Shapes = dict[str, tuple[int, ...]]
Axes = Mapping[str, int]

_ARITHMETIC: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


def batch_shapes(graph: onnx.GraphProto, points: int, clouds: int) -> Shapes:
    """The inputs of a full batch: a cell for each point, and half as many at each next level."""

    def rows(axis: str) -> int:
        if axis.startswith("cells"):
            return max(1, points >> int(axis.removeprefix("cells")))
        return clouds + 1 if axis == "splits" else points

    return {
        value.name: (rows(first_axis(value.name)), *(dim.dim_value for dim in _dims(value)[1:]))
        for value in graph.input
    }


def axes_of(inputs: Iterable[onnx.ValueInfoProto], shapes: Mapping[str, Any]) -> Axes:
    return {_dims(value)[0].dim_param: shapes[value.name][0] for value in inputs}


def shape_of(value: onnx.ValueInfoProto, axes: Axes) -> tuple[int, ...]:
    return tuple(
        _evaluate(_parse(dim.dim_param), axes) if dim.dim_param else dim.dim_value
        for dim in _dims(value)
    )


def dtype_of(value: onnx.ValueInfoProto) -> np.dtype:
    return onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)


def footprint(graph: onnx.GraphProto, shapes: Shapes) -> tuple[int, int]:
    """The bytes of all the tensors together, and the number of values in the largest."""
    axes, values = axes_of(graph.input, shapes), (*graph.input, *graph.value_info, *graph.output)
    sizes = [(math.prod(shape_of(value, axes)), dtype_of(value).itemsize) for value in values]
    return sum(count * width for count, width in sizes), max(count for count, _ in sizes)


def _dims(value: onnx.ValueInfoProto) -> Any:
    return value.type.tensor_type.shape.dim


@cache
def _parse(size: str) -> ast.expr:
    return ast.parse(size, mode="eval").body


def _evaluate(size: ast.expr, axes: Axes) -> int:
    """Such as `(cells0 + 3*splits - 3)//4`. It comes from a file, so `eval` must not see it."""
    match size:
        case ast.Constant(int(number)):
            return number
        case ast.Name(axis):
            return axes[axis]
        case ast.BinOp(left, operation, right) if type(operation) in _ARITHMETIC:
            return _ARITHMETIC[type(operation)](_evaluate(left, axes), _evaluate(right, axes))
    raise ValueError(f"the size {ast.unparse(size)} cannot be worked out")
