"""A model run by ONNX Runtime, with the custom nodes on the Numba kernels."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

import numpy as np
import onnx
import onnxruntime

from pcseg.runtime.graph import CustomNode, StandardPart, split
from pcseg.runtime.model_file import ModelFile


class CpuRunner:
    """Each call uses one thread; the parallelism is across tiles."""

    def __init__(self, model: ModelFile) -> None:
        self.card = model.card
        self._pieces = list(split(model.graph))
        self._functions = [_as_function(piece) for piece in self._pieces]
        self._last_use = {name: piece for piece in self._pieces for name in piece.inputs}
        self._weights = {
            weight.name: onnx.numpy_helper.to_array(weight).copy()
            for weight in model.graph.graph.initializer
            if weight.name in self._last_use
        }

    def run(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        values = {**self._weights, **inputs}
        for piece, function in zip(self._pieces, self._functions, strict=True):
            results = function(*(values[name] for name in piece.inputs))
            values.update(zip(piece.outputs, results, strict=True))
            for name in set(piece.inputs):
                if self._last_use[name] is piece:
                    del values[name]
        return values["logits"]


def _as_function(piece: CustomNode | StandardPart) -> Callable[..., Sequence[np.ndarray]]:
    if isinstance(piece, CustomNode):
        return partial(piece.operator.forward, **piece.attributes)
    session = onnxruntime.InferenceSession(
        piece.model.SerializeToString(), _options(), providers=["CPUExecutionProvider"]
    )
    return lambda *arrays: session.run(None, dict(zip(piece.inputs, arrays, strict=True)))


@cache
def _options() -> onnxruntime.SessionOptions:
    # One arena for all the parts: each would otherwise keep its own peak.
    arena = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = onnxruntime.OrtMemoryInfo("Cpu", arena, 0, onnxruntime.OrtMemType.DEFAULT)
    onnxruntime.create_and_register_allocator(memory, None)
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # every tile has other shapes
    return options
