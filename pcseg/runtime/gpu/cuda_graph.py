"""A model file run by ONNX Runtime on PyTorch's memory, with the custom nodes on Triton."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import onnx
import onnxruntime
import torch
from torch import Tensor

from pcseg.core.machine import is_out_of_memory
from pcseg.runtime.gpu.torch_graph import torch_program
from pcseg.runtime.graph import StandardPart
from pcseg.runtime.program import Step
from pcseg_exporters.sizes import Axes, axes_of, dtype_of, shape_of

_NO_PROVIDER = (
    "ONNX Runtime could not load its CUDA provider. Install the build of onnxruntime-gpu for "
    "PyTorch's version of CUDA, and no onnxruntime beside it"
)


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
                if is_out_of_memory(error):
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
    provider, settings = f"{device.type.upper()}ExecutionProvider", {}
    if device.type == "cuda":
        settings = {"device_id": device.index, "use_tf32": 0}
        _register_arena(device.index)
        options.add_session_config_entry("session.use_env_allocators", "1")
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, [(provider, settings)], enable_fallback=0
    )
    if provider not in session.get_providers():  # it may have turned to the CPU with a log line
        raise RuntimeError(_NO_PROVIDER)
    return session


@cache
def _register_arena(gpu: int) -> None:
    """One for all the parts: each would otherwise keep its own peak."""
    arena = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = onnxruntime.OrtMemoryInfo("Cuda", arena, gpu, onnxruntime.OrtMemType.DEFAULT)
    defaults = onnxruntime.OrtArenaCfg(0, -1, -1, -1)  # given None, it would read a null pointer
    try:
        onnxruntime.create_and_register_allocator_v2("CUDAExecutionProvider", memory, {}, defaults)
    except RuntimeError as error:
        raise RuntimeError(_NO_PROVIDER) from error


def _bind(
    bind: Callable[..., None], values: Iterable[onnx.ValueInfoProto], tensors: Sequence[Tensor]
) -> None:
    for value, tensor in zip(values, tensors, strict=True):
        place = tensor.device.type, tensor.device.index or 0
        bind(value.name, *place, dtype_of(value), tensor.shape, tensor.data_ptr())
