"""The form of one row in the table of operators."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Kernel = Callable[..., tuple[np.ndarray, ...]]


@dataclass(frozen=True)
class Signature:
    """A tensor's type, and its axes as names or fixed sizes. Equal names mean equal sizes."""

    dtype: str
    axes: tuple[str | int, ...]


def floats(*axes: str | int) -> Signature:
    return Signature("float32", axes)


def ints(*axes: str | int) -> Signature:
    return Signature("int32", axes)


@dataclass(frozen=True)
class Operator:
    name: str  # in `torch.ops.pcseg` and in `definitions`
    op_type: str  # in ONNX
    inputs: Mapping[str, Signature]
    outputs: Sequence[Signature]
    forward: Kernel  # (*inputs, **attributes) -> outputs
    attributes: Mapping[str, type] = field(default_factory=dict)
    variant: str = ""  # an ONNX attribute that tells apart the operators of one type
    differentiable: Sequence[str] = ()
    backward: Kernel | None = None  # (*gradients, *inputs, **attributes) -> one per differentiable
    # Output axes that no input has, from the other axes and the attributes by +, -, * and //.
    derived_axes: Mapping[str, Callable[..., Any]] = field(default_factory=dict)

    @property
    def variant_attribute(self) -> dict[str, str]:
        return {"variant": self.variant} if self.variant else {}

    def output_shapes(
        self, input_shapes: Sequence[Sequence[Any]], attributes: Mapping[str, Any]
    ) -> list[tuple[Any, ...]]:
        """Sizes may be symbolic: no shape depends on the values in a tensor."""
        sizes: dict[Any, Any] = dict(attributes)
        for signature, shape in zip(self.inputs.values(), input_shapes, strict=True):
            named = zip(signature.axes, shape, strict=True)
            sizes = {axis: size for axis, size in named if isinstance(axis, str)} | sizes
        sizes |= {axis: size(**sizes) for axis, size in self.derived_axes.items()}
        return [tuple(sizes.get(axis, axis) for axis in output.axes) for output in self.outputs]
