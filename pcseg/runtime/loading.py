"""From a user's names for a model and a back end to a runner."""

import os
from pathlib import Path

from pcseg.core.errors import PcsegError
from pcseg.core.paths import StrPath
from pcseg.core.progress import SILENT, Progress
from pcseg.model.card import Task
from pcseg.model.finding import find_model
from pcseg.model.model_file import ModelFile
from pcseg.runtime import Runner
from pcseg.runtime.backends import BACKENDS, start, start_alone
from pcseg.runtime.cpu_runner import CpuRunner
from pcseg.runtime.driver import has_gpu
from pcseg.runtime.requirements import Unavailable, require_gpu

ModelSource = StrPath | Runner | None


def load_model(
    model: ModelSource = None, backend: str = "auto", progress: Progress = SILENT
) -> Runner:
    """Load an ONNX file, a run's folder, an engine or the shipped model, for use in many calls."""
    if not (model is None or isinstance(model, str | os.PathLike)):
        return model
    if backend != "auto" and backend not in BACKENDS:
        raise PcsegError(f"There is no back end {backend!r}. Choose auto, {', '.join(BACKENDS)}.")
    runner = _load(find_model(model), backend, progress)
    progress.note(f"Back end: {runner.name}")
    return runner


def read_model(model: StrPath | None) -> ModelFile:
    return ModelFile.read(find_model(model))


def task_of(model: StrPath | None) -> Task:
    """Without starting a back end."""
    if model is None:
        return "segment"
    if (path := find_model(model)).suffix.lower() == ".engine":
        return load_model(path).card.task
    return ModelFile.read(path).card.task


def _load(path: Path, backend: str, progress: Progress) -> Runner:
    if path.suffix.lower() == ".engine":
        if backend not in ("auto", "tensorrt"):
            raise PcsegError(f"{path} runs only on TensorRT. Give its .onnx file to {backend}.")
        return start_alone(path)
    model = ModelFile.read(path)
    if backend == "auto" and has_gpu():
        return _fastest(path, model, progress)
    return CpuRunner(model) if backend in ("auto", "cpu") else start(backend, path, model)[0]


def _fastest(path: Path, model: ModelFile, progress: Progress) -> Runner:
    """Tell once of a fault that all the GPU's back ends share, and then of each one's own."""
    try:
        require_gpu("Predicting on the GPU")
    except PcsegError as error:
        progress.note(str(error))
        return CpuRunner(model)
    for backend in list(BACKENDS)[:-1]:
        try:
            return start(backend, path, model)[0]
        except Unavailable:
            pass  # TensorRT and its engine are optional
        except PcsegError as error:
            progress.note(str(error))
    return CpuRunner(model)
