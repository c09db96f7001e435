"""What each operator takes and gives. Every binding is derived from this table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pcseg_plugins.cpu import ball_query, depthwise

DOMAIN = "pcseg"
VERSION = 1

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

    def output_shapes(
        self, input_shapes: Sequence[Sequence[Any]], attributes: Mapping[str, Any]
    ) -> list[tuple[Any, ...]]:
        """Sizes may be symbolic: no shape depends on the values in a tensor."""
        sizes: dict[Any, Any] = dict(attributes)
        for signature, shape in zip(self.inputs.values(), input_shapes, strict=True):
            named = zip(signature.axes, shape, strict=True)
            sizes = {axis: size for axis, size in named if isinstance(axis, str)} | sizes
        return [tuple(sizes.get(axis, axis) for axis in output.axes) for output in self.outputs]


BALL_QUERY = Operator(
    name="ball_query",
    op_type="BallQuery",
    inputs={
        "queries": floats("queries", 3),
        "supports": floats("supports", 3),
        "query_splits": ints("splits"),
        "support_splits": ints("splits"),
    },
    attributes={"radius": float, "count": int},
    outputs=[ints("queries", "count")],
    forward=ball_query.ball_query,
)

KERNEL_INFLUENCE = Operator(
    name="kernel_influence",
    op_type="KernelInfluence",
    inputs={
        "queries": floats("queries", 3),
        "supports": floats("supports", 3),
        "neighbours": ints("queries", "count"),
        "kernel_points": floats("taps", 3),
    },
    attributes={"sigma": float},
    outputs=[ints("queries", "count"), floats("queries", "count")],
    forward=depthwise.kernel_influence,
)

DEPTHWISE_KPCONV = Operator(
    name="depthwise_kpconv",
    op_type="KPConv",
    variant="depthwise",
    inputs={
        "features": floats("supports", "channels"),
        "neighbours": ints("queries", "count"),
        "taps": ints("queries", "count"),
        "influences": floats("queries", "count"),
        "weights": floats("taps", "channels"),
    },
    outputs=[floats("queries", "channels")],
    forward=depthwise.convolve,
    differentiable=["features", "weights"],
    backward=depthwise.convolve_backward,
)

OPERATORS = (BALL_QUERY, KERNEL_INFLUENCE, DEPTHWISE_KPCONV)
