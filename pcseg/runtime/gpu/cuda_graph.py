"""A model file run by ONNX Runtime on PyTorch's memory, with the custom nodes on Triton."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import onnx
import onnxruntime
import torch
from torch import Tensor

from pcseg.runtime.gpu.torch_graph import torch_program
from pcseg.runtime.graph import StandardPart
from pcseg.runtime.program import Step
from pcseg_exporters.sizes import Axes, axes_of, dtype_of, shape_of

_NO_MEMORY = re.compile("allocate memory|out of memory|ALLOC_FAILED")  # it has no type for this


class CudaGraph:
    """For one thread at a time."""

    def __init__(self, model: onnx.ModelProto, device: torch.device) -> None:
        self._inputs, self._device = model.graph.input, device
        self._axes: Axes = {}
        self._program = torch_program(model, device, self._step)

    def __call__(self, inputs: Mapping[str, Tensor]) -> Tensor:
        self._axes = axes_of(self._inputs, {name: inputs[name].shape for name in inputs})
        return self._program(inputs)

    def _step(self, part: StandardPart) -> Step:
        session, graph = open_session(part.model, self._device), part.model.graph

        def run(*inputs: Tensor) -> Sequence[Tensor]:
            outputs, binding = [self._empty(value) for value in graph.output], session.io_binding()
            if self._device.type == "cuda":
                # ONNX Runtime has streams of its own, and waits for them before it returns.
                torch.cuda.current_stream().synchronize()
            _bind(binding.bind_input, graph.input, inputs)
            _bind(binding.bind_output, graph.output, outputs)
            try:
                session.run_with_iobinding(binding)
            except Exception as error:
                if _NO_MEMORY.search(str(error)):
                    raise torch.OutOfMemoryError(str(error)) from error
                raise
            return outputs

        return run

    def _empty(self, value: onnx.ValueInfoProto) -> Tensor:
        dtype = getattr(torch, dtype_of(value).name)
        return torch.empty(shape_of(value, self._axes), dtype=dtype, device=self._device)


def open_session(model: onnx.ModelProto, device: torch.device) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # every batch has other shapes
    options.log_severity_level = 3  # it warns of each size that it works out on the CPU
    provider = f"{device.type.upper()}ExecutionProvider"
    settings = {"device_id": device.index, "use_tf32": 0} if device.type == "cuda" else {}
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, [(provider, settings)], enable_fallback=0
    )
    if provider not in session.get_providers():  # it may have turned to the CPU with a log line
        raise RuntimeError("ONNX Runtime could not load its CUDA provider")
    return session


def _bind(
    bind: Callable[..., None], values: Iterable[onnx.ValueInfoProto], tensors: Sequence[Tensor]
) -> None:
    for value, tensor in zip(values, tensors, strict=True):
        place = tensor.device.type, tensor.device.index or 0
        bind(value.name, *place, dtype_of(value), tensor.shape, tensor.data_ptr())
