"""Starting a back end, and proving it against the CPU. Each imports its packages when asked."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pcseg.model.model_file import ModelFile
from pcseg.runtime import Runner, explained
from pcseg.runtime.cpu_runner import CpuRunner
from pcseg.runtime.driver import has_gpu
from pcseg.runtime.probe import Inputs, probe
from pcseg.runtime.requirements import require, require_gpu, require_tensorrt
from pcseg_exporters.parity import HALF_TOLERANCE, TOLERANCE, check_parity

if TYPE_CHECKING:
    from pcseg.runtime.gpu.engine_file import EngineFile


class Started(NamedTuple):
    runner: Runner
    tolerance: float = TOLERANCE

    def difference(self, model: ModelFile, inputs: Inputs) -> float:
        return check_parity(CpuRunner(model).run(inputs), self.runner.run(inputs), self.tolerance)


def start(backend: str, path: Path, model: ModelFile) -> tuple[Runner, float]:
    """A runner that has just given the CPU's logits, and how far from them it was."""
    fix = "See `pcseg doctor`, or choose another --backend."
    with explained(f"The {backend} back end does not work", fix):
        started = BACKENDS[backend](path, model)
        return started.runner, started.difference(model, probe(model.card))


def start_alone(engine: Path) -> Runner:
    """An engine with no model has nothing to be compared with, but it must have run once."""
    with explained(f"{engine} does not start", "See `pcseg doctor`, or give the .onnx file."):
        runner = _start_tensorrt(engine, None).runner
        runner.run(probe(runner.card))
    return runner


def start_engine(engine: EngineFile) -> Started:
    from pcseg.runtime.gpu.tensorrt_graph import TensorRtGraph
    from pcseg.runtime.gpu.torch_runner import TorchRunner, current_gpu

    graph, label, device = TensorRtGraph(engine.plan), engine.label, current_gpu()
    runner = TorchRunner(graph, label.card, device, "tensorrt", label.limits.budget(device))
    return Started(runner, HALF_TOLERANCE if label.fp16 else TOLERANCE)


def _start_tensorrt(path: Path, model: ModelFile | None) -> Started:
    require_tensorrt("The tensorrt back end")
    from pcseg.runtime.gpu.engine_file import EngineFile

    return start_engine(EngineFile.read(path, model))


def _start_cuda(path: Path, model: ModelFile) -> Started:
    require_gpu("The cuda back end")
    import onnxruntime

    from pcseg.runtime.gpu.budget import BatchLimits
    from pcseg.runtime.gpu.cuda_graph import CudaGraph
    from pcseg.runtime.gpu.torch_runner import TorchRunner, current_gpu

    onnxruntime.preload_dlls()
    graph = CudaGraph(model.graph, device := current_gpu())
    return Started(
        TorchRunner(graph, model.card, device, "cuda", BatchLimits.of(model).budget(device))
    )


def _start_torch(path: Path, model: ModelFile) -> Started:
    if has_gpu():
        require_gpu("The torch back end")
    require("The torch back end", "train", "torch", gpu=False)
    from pcseg.runtime.gpu.budget import BatchLimits
    from pcseg.runtime.gpu.torch_graph import on_pytorch
    from pcseg.runtime.gpu.torch_runner import CPU, TorchRunner, current_gpu

    graph = on_pytorch(model.graph, device := current_gpu() if has_gpu() else CPU)
    return Started(
        TorchRunner(graph, model.card, device, "torch", BatchLimits.of(model).budget(device))
    )


# In the order in which `auto` tries them.
BACKENDS: dict[str, Callable[[Path, ModelFile], Started]] = {
    "tensorrt": _start_tensorrt,
    "cuda": _start_cuda,
    "torch": _start_torch,
    "cpu": lambda path, model: Started(CpuRunner(model)),
}
