"""The standard ONNX nodes that the networks export to, as PyTorch functions."""

from collections.abc import Callable
from typing import Any

import onnx
import torch
from torch import Tensor
from torch.nn import functional

# From this input on, PyTorch takes numbers where ONNX takes tensors.
FIRST_NUMBERS = {"Range": 0} | dict.fromkeys(
    ["Clip", "Expand", "Pad", "ReduceSum", "Reshape", "Slice", "Squeeze", "Unsqueeze"], 1
)
MAKERS = {"Expand", "Range"}  # of data from sizes, so they must be told the device


def _gemm(a: Tensor, b: Tensor, c: Tensor | None = None, **how: Any) -> Tensor:
    a, b = a.T if how.get("transA") else a, b.T if how.get("transB") else b
    c, beta = (a.new_empty(()), 0) if c is None else (c, how.get("beta", 1))
    return torch.addmm(c, a, b, beta=beta, alpha=how.get("alpha", 1))


def _gather(data: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    picked = data[(slice(None),) * (axis % data.dim()) + (indices[None],)]
    return picked.squeeze(axis % data.dim())  # a lone index would be read by the host


def _slice(data: Tensor, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Tensor:
    cuts = [slice(None)] * data.dim()
    for place, axis in enumerate(axes or range(len(starts))):
        cuts[axis] = slice(starts[place], ends[place], steps[place] if steps else None)
    return data[tuple(cuts)]


def _pad(data: Tensor, pads: list[int], value: Any = None, mode: bytes = b"constant") -> Tensor:
    ends = [pads[axis + side] for axis in reversed(range(data.dim())) for side in (0, data.dim())]
    return functional.pad(data, ends, mode.decode(), value)


def _reshape(data: Tensor, shape: list[int], allowzero: int = 0) -> Tensor:
    return data.reshape([n if n or allowzero else data.shape[i] for i, n in enumerate(shape)])


def _unsqueeze(data: Tensor, axes: list[int]) -> Tensor:
    for axis in sorted([axis % (data.dim() + len(axes)) for axis in axes]):
        data = data.unsqueeze(axis)
    return data


def _cast(data: Tensor, to: int) -> Tensor:
    return data.to(getattr(torch, onnx.helper.tensor_dtype_to_np_dtype(to).name))


NODES: dict[str, Callable[..., Tensor]] = {
    "Abs": torch.abs,
    "Add": torch.add,
    "Cast": _cast,
    "Clip": torch.clamp,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Div": lambda a, b: a.div(b, rounding_mode=None if a.is_floating_point() else "trunc"),
    "Expand": lambda x, shape, device: x.expand(torch.broadcast_shapes(x.shape, shape)),
    "Gather": _gather,
    "Gemm": _gemm,
    "GreaterOrEqual": torch.ge,
    "Identity": lambda x: x,
    "LeakyRelu": lambda x, alpha=0.01: functional.leaky_relu(x, alpha),
    "Less": torch.lt,
    "MatMul": torch.matmul,
    "Mul": torch.mul,
    "Pad": _pad,
    "Pow": torch.pow,
    "Range": torch.arange,
    "Reciprocal": torch.reciprocal,
    "ReduceSum": lambda x, axes=None, keepdims=1, **_: x.sum(axes, bool(keepdims), dtype=x.dtype),
    "Relu": torch.relu,
    "Reshape": _reshape,
    "Shape": lambda x, start=0, end=None: torch.tensor(x.shape[start:end]),
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Sqrt": torch.sqrt,
    "Squeeze": torch.squeeze,
    "Sub": torch.sub,
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": _unsqueeze,
    "Where": torch.where,
}
