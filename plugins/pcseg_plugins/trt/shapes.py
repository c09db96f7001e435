"""The operators' shape rules, applied to TensorRT's symbolic sizes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import tensorrt as trt

from pcseg_plugins.schema import Operator


def output_shapes(
    operator: Operator, attributes: Mapping[str, Any], inputs: Sequence[Any], builder: Any
) -> list[list[Any]]:
    """From `DimsExprs` to lists of `IDimensionExpr`, through an `IExprBuilder`."""
    shapes = [[_Size(builder, dims[axis]) for axis in range(len(dims))] for dims in inputs]
    outputs = operator.output_shapes(shapes, attributes)
    return [[_expression(builder, size) for size in shape] for shape in outputs]


@dataclass(frozen=True)
class _Size:
    builder: Any
    expression: Any

    def _apply(self, operation: str, other: _Size | int) -> _Size:
        kind, second = getattr(trt.DimensionOperation, operation), _expression(self.builder, other)
        return _Size(self.builder, self.builder.operation(kind, self.expression, second))

    __add__ = __radd__ = partialmethod(_apply, "SUM")
    __mul__ = __rmul__ = partialmethod(_apply, "PROD")
    __sub__, __floordiv__ = partialmethod(_apply, "SUB"), partialmethod(_apply, "FLOOR_DIV")


def _expression(builder: Any, size: _Size | int) -> Any:
    return size.expression if isinstance(size, _Size) else builder.constant(size)
