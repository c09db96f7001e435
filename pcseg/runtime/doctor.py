"""What is installed, and which back ends really work."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module, metadata
from typing import Literal

from pcseg.core.errors import PcsegError
from pcseg.core.paths import StrPath
from pcseg.model.finding import find_model
from pcseg.model.model_file import ModelFile
from pcseg.runtime.backends import BACKENDS, start
from pcseg.runtime.compiler import compiler_fault
from pcseg.runtime.driver import describe_gpu, has_gpu
from pcseg.runtime.requirements import Unavailable

# Each with the other names that it is published under.
_PACKAGES = {
    "pcseg": [],
    "numba": [],
    "onnxruntime": ["onnxruntime-gpu"],
    "torch": [],
    "onnxscript": [],
    "triton": ["triton-windows"],
    "tensorrt": ["tensorrt-cu13", "tensorrt-cu12"],
}


@dataclass(frozen=True)
class Finding:
    backend: str
    state: Literal["works", "absent", "broken"]
    detail: str


def versions() -> dict[str, str | None]:
    found: dict[str, str | None] = dict.fromkeys(_PACKAGES)
    for package, aliases in _PACKAGES.items():
        for name in package, *aliases:
            with suppress(metadata.PackageNotFoundError):
                found[package] = metadata.version(name) + ("" if name == package else f" ({name})")
    with suppress(Exception):  # if it cannot be imported, its back end says why
        found["torch"] = import_module("torch").__version__  # only this names its build of CUDA
    return found


def equipment() -> dict[str, str]:
    """What pip does not install. Only a GPU needs the compiler."""
    found = {"NVIDIA GPU": describe_gpu()}
    if has_gpu():
        found["C compiler"] = compiler_fault() or "found"
    return found


def examine(model: StrPath | None = None) -> Iterator[Finding]:
    """Run the model on a small scene with each back end, and compare with the CPU."""
    loaded = ModelFile.read(path := find_model(model))
    for backend in reversed(BACKENDS):
        try:
            runner, difference = start(backend, path, loaded)
        except PcsegError as error:
            yield Finding(
                backend, "absent" if isinstance(error, Unavailable) else "broken", str(error)
            )
        else:
            compared = f"{runner.name}, with logits within {difference:.0e} of the cpu back end's"
            yield Finding(backend, "works", "" if backend == "cpu" else compared)
