"""The operators as `torch.library` operators that run the kernels, forward and backward."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from pcseg_plugins import operators
from pcseg_plugins.operators import DOMAIN
from pcseg_plugins.schema import Kernel, Operator


def bind(operator: Operator) -> Callable[..., Any]:
    forward = _define(
        operator.name, operator.inputs, operator.attributes, len(operator.outputs), operator.forward
    )

    @forward.register_fake
    def empty_outputs(*inputs: Tensor, **attributes: Any) -> Any:
        shapes = operator.output_shapes([tensor.shape for tensor in inputs], attributes)
        dtypes = [getattr(torch, output.dtype) for output in operator.outputs]
        pairs = zip(shapes, dtypes, strict=True)
        return _unwrap([inputs[0].new_empty(shape, dtype=dtype) for shape, dtype in pairs])

    if operator.backward:
        _bind_backward(forward, operator, operator.backward)
    return forward


def _bind_backward(forward: torch.library.CustomOpDef, operator: Operator, kernel: Kernel) -> None:
    names = [f"gradient{number}" for number in range(len(operator.outputs))] + [*operator.inputs]
    wanted = operator.differentiable
    backward = _define(f"{operator.name}_backward", names, operator.attributes, len(wanted), kernel)

    @backward.register_fake
    def empty_gradients(*tensors: Tensor, **attributes: Any) -> Any:
        return _unwrap([torch.empty_like(tensors[names.index(name)]) for name in wanted])

    def remember(
        ctx: Any, inputs: Sequence[Tensor], output: Any, keyword_only_inputs: Any = None
    ) -> None:
        ctx.save_for_backward(*inputs)
        ctx.attributes = keyword_only_inputs or {}

    def differentiate(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        results = backward(*gradients, *ctx.saved_tensors, **ctx.attributes)
        found = dict(zip(wanted, results if len(wanted) > 1 else [results], strict=True))
        return tuple(found.get(name) for name in operator.inputs)

    forward.register_autograd(differentiate, setup_context=remember)


def _define(
    name: str, inputs: Iterable[str], attributes: Mapping[str, type], outputs: int, kernel: Kernel
) -> torch.library.CustomOpDef:
    def run(*tensors: Tensor, **values: Any) -> Any:
        arrays = [tensor.detach().contiguous().numpy() for tensor in tensors]
        return _unwrap([torch.from_numpy(array) for array in kernel(*arrays, **values)])

    arguments = [f"Tensor {tensor}" for tensor in inputs]
    if attributes:
        arguments += ["*", *(f"{kind.__name__} {key}" for key, kind in attributes.items())]
    returns = "Tensor" if outputs == 1 else f"({', '.join(['Tensor'] * outputs)})"
    schema = f"({', '.join(arguments)}) -> {returns}"
    return torch.library.custom_op(
        f"{DOMAIN}::{name}", run, mutates_args=(), device_types="cpu", schema=schema
    )


def _unwrap(tensors: list[Tensor]) -> Tensor | tuple[Tensor, ...]:
    return tensors[0] if len(tensors) == 1 else tuple(tensors)


ball_query = bind(operators.BALL_QUERY)
kernel_influence = bind(operators.KERNEL_INFLUENCE)
depthwise_kpconv = bind(operators.DEPTHWISE_KPCONV)
rigid_kpconv = bind(operators.RIGID_KPCONV)
deformable_kpconv = bind(operators.DEFORMABLE_KPCONV)
farthest_point_sample = bind(operators.FARTHEST_POINT_SAMPLE)
nearest_neighbours = bind(operators.NEAREST_NEIGHBOURS)
interpolate = bind(operators.INTERPOLATE)
neighbour_max = bind(operators.NEIGHBOUR_MAX)
