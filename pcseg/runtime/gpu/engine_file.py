"""A TensorRT engine on disk: the plain plan, and beside it a label that holds the card."""

import hashlib
import shlex
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Self

import platformdirs
import torch
from pydantic import Field

from pcseg.core.errors import PcsegError
from pcseg.core.safe import atomic_write
from pcseg.model.card import Card, Strict
from pcseg.model.finding import is_shipped
from pcseg.model.model_file import ModelFile
from pcseg.runtime.gpu.budget import BatchLimits
from pcseg.runtime.requirements import Unavailable


class Label(Strict):
    card: Card
    model: str  # its checksum
    plan: str  # its SHA-256
    platform: str
    fp16: bool
    limits: BatchLimits = Field(alias="appetite")  # the key that release 0.1.0 wrote


def platform() -> str:
    """An engine runs only where this is the same."""
    gpu, version = torch.cuda.get_device_properties(), import_module("tensorrt").__version__
    return f"{gpu.name} (sm_{gpu.major}{gpu.minor}) with TensorRT {version}"


def cache_folder() -> Path:
    return platformdirs.user_cache_path("pcseg")


def engine_of(model: Path) -> Path:
    """Beside the model, but never inside the installed package."""
    return (cache_folder() / model.name if is_shipped(model) else model).with_suffix(".engine")


def label_of(engine: Path) -> Path:
    return engine.with_name(f"{engine.name}.json")


@dataclass(frozen=True)
class EngineFile:
    plan: bytes
    label: Label

    @classmethod
    def built(cls, plan: bytes, model: ModelFile, limits: BatchLimits, *, fp16: bool) -> Self:
        label = Label(
            card=model.card, model=model.checksum, plan=hashlib.sha256(plan).hexdigest(),
            platform=platform(), fp16=fp16, appetite=limits,
        )  # fmt: skip
        return cls(plan, label)

    @classmethod
    def read(cls, source: Path, model: ModelFile | None) -> Self:
        """The engine of the model in the file `source`, or with no model, `source` itself."""
        path = engine_of(source) if model else source
        named = [] if is_shipped(source) else [str(source.with_suffix(".onnx"))]
        command = shlex.join(["pcseg", "export", *named, "--trt"])
        if not path.is_file():
            raise Unavailable(f"There is no engine {path}. Build it with: {command}")
        try:
            label = Label.model_validate_json(label_of(path).read_bytes())
            engine = cls(path.read_bytes(), label)
        except (OSError, ValueError) as error:
            raise PcsegError(
                f"{path} or {label_of(path).name} beside it is missing or damaged. "
                f"Rebuild them with: {command} --overwrite"
            ) from error
        if fault := engine._fault(model):
            flags = "--fp16 --overwrite" if label.fp16 else "--overwrite"
            raise PcsegError(f"{path} {fault}. Rebuild it with: {command} {flags}")
        return engine

    def write(self, path: Path) -> None:
        with atomic_write(path) as plan, atomic_write(label_of(path)) as label:
            plan.write(self.plan)
            label.write(self.label.model_dump_json(indent=2, by_alias=True).encode())

    def _fault(self, model: ModelFile | None) -> str | None:
        if self.label.plan != hashlib.sha256(self.plan).hexdigest():
            return "is damaged"
        if self.label.platform != platform():
            return f"was built for {self.label.platform}, and this is {platform()}"
        if model and self.label.model != model.checksum:
            return "was built from another model"
        return None
