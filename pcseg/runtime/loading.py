"""From a user's name for a model to a runner."""

import os
from pathlib import Path

from pcseg import pretrained
from pcseg.paths import StrPath
from pcseg.runtime import Runner
from pcseg.runtime.cpu_runner import CpuRunner
from pcseg.runtime.model_file import ModelFile

ModelSource = StrPath | Runner | None


def load_model(model: ModelSource = None) -> Runner:
    """Load an ONNX file, the one in a run's folder, or the shipped model, for use in many calls."""
    if model is None or isinstance(model, str | os.PathLike):
        return CpuRunner(read_model(model))
    return model


def read_model(model: StrPath | None) -> ModelFile:
    path = Path(model or pretrained.AERIAL)
    return ModelFile.read(path / "model.onnx" if path.is_dir() else path)
