"""An engine run by TensorRT on PyTorch's memory and stream."""

from collections.abc import Mapping

import tensorrt as trt
import torch
from torch import Tensor

from pcseg.runtime import TooLarge
from pcseg_exporters.to_tensorrt import logger
from pcseg_plugins.trt import plugin


class TensorRtGraph:
    """For one thread at a time."""

    def __init__(self, plan: bytes) -> None:
        plugin.register()
        self._runtime = trt.Runtime(logger())  # it must outlive the engine
        self._engine = engine = self._runtime.deserialize_cuda_engine(plan)
        if engine is None:
            raise RuntimeError("TensorRT could not load the engine")
        # Left to itself, TensorRT would always hold the memory for the largest batch.
        strategy = trt.ExecutionContextAllocationStrategy.USER_MANAGED
        self._context = engine.create_execution_context(strategy)
        names = {engine.get_tensor_name(place) for place in range(engine.num_io_tensors)}
        self._most_rows = {
            name: engine.get_tensor_profile_shape(name, 0)[-1][0] for name in names - {"logits"}
        }

    def __call__(self, inputs: Mapping[str, Tensor]) -> Tensor:
        context, like = self._context, inputs["point_features"]
        for name, most in self._most_rows.items():
            if len(inputs[name]) > most:
                raise TooLarge("the engine's optimisation profile")
            context.set_input_shape(name, tuple(inputs[name].shape))
            context.set_tensor_address(name, inputs[name].data_ptr())
        logits = like.new_empty(tuple(context.get_tensor_shape("logits")))
        context.set_tensor_address("logits", logits.data_ptr())
        # Freed on return, but PyTorch hands it out again only to later work on this stream.
        scratch = like.new_empty(context.update_device_memory_size_for_shapes(), dtype=torch.uint8)
        context.set_device_memory(scratch.data_ptr(), len(scratch))
        succeeded = context.execute_async_v3(torch.cuda.current_stream().cuda_stream)
        if plugin.failure:
            raise plugin.failure.pop()
        if not succeeded:
            raise RuntimeError("TensorRT could not run the engine, for the reason that it logged")
        return logits
