"""The operators as `torch.library` operators that run the kernels, forward and backward.

They compute in float32, also under autocast. Triton is imported when a CUDA tensor first comes.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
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

    forward.register_fake(lambda *inputs, **values: _unwrap(_outputs(operator, inputs, values)))
    forward.register_kernel("cuda", partial(triton_forward, operator))
    if operator.backward:
        _bind_backward(forward, operator, operator.backward)
    return forward


def triton_forward(operator: Operator, *inputs: Tensor, **attributes: Any) -> Any:
    outputs = _outputs(operator, inputs, attributes)
    _on_gpu(operator.name, [*inputs, *outputs], attributes)
    return _unwrap(outputs)


def triton_backward(operator: Operator, *tensors: Tensor, **attributes: Any) -> Any:
    return _unwrap(_on_gpu(f"{operator.name}_backward", tensors, attributes))


def _bind_backward(forward: torch.library.CustomOpDef, operator: Operator, kernel: Kernel) -> None:
    names = [f"gradient{number}" for number in range(len(operator.outputs))] + [*operator.inputs]
    wanted = operator.differentiable
    backward = _define(f"{operator.name}_backward", names, operator.attributes, len(wanted), kernel)
    backward.register_kernel("cuda", partial(triton_backward, operator))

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
        arrays = [_plain(tensor).numpy() for tensor in tensors]
        return _unwrap([torch.from_numpy(array) for array in kernel(*arrays, **values)])

    arguments = [f"Tensor {tensor}" for tensor in inputs]
    if attributes:
        arguments += ["*", *(f"{kind.__name__} {key}" for key, kind in attributes.items())]
    returns = "Tensor" if outputs == 1 else f"({', '.join(['Tensor'] * outputs)})"
    schema = f"({', '.join(arguments)}) -> {returns}"
    return torch.library.custom_op(
        f"{DOMAIN}::{name}", run, mutates_args=(), device_types="cpu", schema=schema
    )


def _on_gpu(name: str, tensors: Sequence[Tensor], attributes: Mapping[str, Any]) -> Any:
    from pcseg_plugins import gpu

    with torch.cuda.device_of(tensors[0]):  # Triton launches on the current device
        return getattr(gpu, name)(*map(_plain, tensors), **attributes)


def _outputs(
    operator: Operator, inputs: Sequence[Tensor], attributes: Mapping[str, Any]
) -> list[Tensor]:
    shapes = operator.output_shapes([tensor.shape for tensor in inputs], attributes)
    pairs = zip(shapes, operator.outputs, strict=True)
    return [inputs[0].new_empty(shape, dtype=getattr(torch, form.dtype)) for shape, form in pairs]


def _plain(tensor: Tensor) -> Tensor:
    return (tensor.float() if tensor.is_floating_point() else tensor).detach().contiguous()


def _unwrap(tensors: Sequence[Tensor]) -> Tensor | tuple[Tensor, ...]:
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
