"""A model run by ONNX Runtime, with the custom nodes on the Numba kernels."""

from collections.abc import Mapping
from functools import cache, partial

import numpy as np
import onnxruntime

from pcseg.core.machine import is_out_of_memory
from pcseg.model.model_file import ModelFile
from pcseg.runtime.graph import CustomNode, StandardPart, counts_points
from pcseg.runtime.program import Program, Step

_SLICE_ROWS = 8192
_ROW_BY_ROW = {"Add", "Cast", "Gather", "Gemm", "Relu", "Reshape"}


class CpuRunner:
    """Each call uses one thread; the parallelism is across tiles."""

    name = "cpu"
    budget: int | None = None

    def __init__(self, model: ModelFile) -> None:
        self.card = model.card
        self._program = Program(model.graph, _on_numba, _in_slices, lambda weight: weight)

    def run(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        try:
            return self._program(inputs)
        except Exception as error:
            if is_out_of_memory(error):
                raise MemoryError(str(error)) from error
            raise


def _on_numba(node: CustomNode) -> Step:
    return partial(node.operator.forward, **node.attributes)


def _in_slices(part: StandardPart) -> Step:
    """The head treats each point alone. All at once, they would take most of a tile's memory."""
    step, graph = on_onnx_runtime(part), part.model.graph
    cut = [counts_points(value) for value in graph.input]
    kinds = {node.op_type for node in graph.node}
    if part.outputs != ["logits"] or not counts_points(graph.output[0]) or not kinds <= _ROW_BY_ROW:
        return step

    def run(*arrays: np.ndarray) -> list[np.ndarray]:
        slices = (
            [
                a[first : first + _SLICE_ROWS] if is_cut else a
                for a, is_cut in zip(arrays, cut, strict=True)
            ]
            for first in range(0, max(len(arrays[cut.index(True)]), 1), _SLICE_ROWS)
        )
        return [np.concatenate([step(*inputs)[0] for inputs in slices])]

    return run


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
