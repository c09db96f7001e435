"""An engine run by TensorRT on PyTorch's memory and stream."""

from collections.abc import Mapping

import tensorrt as trt
import torch
from torch import Tensor

from pcseg.core.errors import PcsegError
from pcseg.runtime import TooLarge
from pcseg_exporters.to_tensorrt import started
from pcseg_plugins.trt import plugin


class TensorRtGraph:
    """For one thread at a time."""

    def __init__(self, plan: bytes) -> None:
        plugin.register()
        self._runtime = started(trt.Runtime)  # it must outlive the engine
        self._engine = engine = self._runtime.deserialize_cuda_engine(plan)
        _check(engine is not None, "load the engine")
        # Left to itself, TensorRT would always hold the memory for the largest batch.
        strategy = trt.ExecutionContextAllocationStrategy.USER_MANAGED
        self._context = engine.create_execution_context(strategy)
        _check(self._context is not None, "prepare the engine")
        names = {engine.get_tensor_name(place) for place in range(engine.num_io_tensors)}
        self._most_rows = {
            name: engine.get_tensor_profile_shape(name, 0)[-1][0] for name in names - {"logits"}
        }

    def __call__(self, inputs: Mapping[str, Tensor]) -> Tensor:
        context, like = self._context, inputs["point_features"]
        for name, most in self._most_rows.items():
            if len(inputs[name]) > most:
                raise TooLarge("the engine's optimisation profile")
            _check(context.set_input_shape(name, tuple(inputs[name].shape)), f"shape {name}")
            _check(context.set_tensor_address(name, inputs[name].data_ptr()), f"bind {name}")
        logits = like.new_empty(tuple(context.get_tensor_shape("logits")))
        _check(context.set_tensor_address("logits", logits.data_ptr()), "bind logits")
        # Freed on return, but PyTorch hands it out again only to later work on this stream.
        scratch = like.new_empty(context.update_device_memory_size_for_shapes(), dtype=torch.uint8)
        context.set_device_memory(scratch.data_ptr(), len(scratch))
        succeeded = context.execute_async_v3(torch.cuda.current_stream().cuda_stream)
        if plugin.failure:
            raise plugin.failure.pop()
        _check(succeeded, "run the engine")
        return logits


def _check(succeeded: bool, action: str) -> None:
    """TensorRT raises nothing: it logs the cause, and returns None or False."""
    if not succeeded:
        raise PcsegError(
            f"TensorRT could not {action}, for the reason that it logged. "
            "Predict from the .onnx file with --backend cuda."
        )
