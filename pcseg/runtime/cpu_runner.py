"""A model run by ONNX Runtime, with the custom nodes on the Numba kernels."""

from collections.abc import Mapping
from functools import cache, partial

import numpy as np
import onnxruntime

from pcseg.core.machine import is_out_of_memory
from pcseg.model.model_file import ModelFile
from pcseg.runtime.graph import CustomNode, StandardPart
from pcseg.runtime.program import Program, Step


class CpuRunner:
    """Each call uses one thread; the parallelism is across tiles."""

    name = "cpu"
    budget: int | None = None

    def __init__(self, model: ModelFile) -> None:
        self.card = model.card
        self._program = Program(model.graph, _on_numba, on_onnx_runtime, lambda weight: weight)

    def run(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        try:
            return self._program(inputs)
        except Exception as error:
            if is_out_of_memory(error):
                raise MemoryError(str(error)) from error
            raise


def _on_numba(node: CustomNode) -> Step:
    return partial(node.operator.forward, **node.attributes)


def on_onnx_runtime(part: StandardPart) -> Step:
    session = onnxruntime.InferenceSession(
        part.model.SerializeToString(), _options(), providers=["CPUExecutionProvider"]
    )
    return lambda *arrays: session.run(None, dict(zip(part.inputs, arrays, strict=True)))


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
    options.log_severity_level = 4  # it would print each error that it raises
    return options
