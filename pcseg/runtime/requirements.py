"""What each back end needs. Looking for the GPU imports nothing, so the CPU path stays quick."""

import ctypes
import os
from importlib.util import find_spec

from pcseg.core.errors import PcsegError

_NO_GPU = "an NVIDIA GPU with its driver"
_OLDEST_GPU = (8, 0)  # for Triton and for bfloat16


class Unavailable(PcsegError):
    """A back end is not set up, as opposed to broken."""


def has_gpu() -> bool:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return driver.cuInit(0) == 0  # which fails if no device is visible


def require(user: str, extra: str, *packages: str, gpu: bool = True) -> None:
    """Tell all that `user` lacks, in one message."""
    missing = [package for package in packages if find_spec(package) is None]
    lacks = [*missing, _NO_GPU] if gpu and not has_gpu() else missing
    if lacks:
        fixes = [f'In pcseg\'s folder, run: pip install ".[{extra}]"'] if missing else []
        check = ["Check that `nvidia-smi` lists one."] if _NO_GPU in lacks else []
        listed = " and ".join(", ".join(lacks).rsplit(", ", 1))
        raise Unavailable(" ".join([f"{user} needs {listed}.", *check, *fixes]))
    if gpu:
        _require_cuda_in_torch(user)


def require_gpu(user: str) -> None:
    require(user, "gpu", "torch", "triton")


def require_tensorrt(user: str) -> None:
    require(user, "trt", "torch", "triton", "tensorrt")


def _require_cuda_in_torch(user: str) -> None:
    import torch

    if not torch.cuda.is_available():
        raise Unavailable(
            f"{user} needs CUDA, and PyTorch {torch.__version__} cannot use it here. "
            "Install the build for your driver from pytorch.org."
        )
    if torch.cuda.get_device_capability() < _OLDEST_GPU:
        raise Unavailable(
            f"{user} needs a GPU of compute capability 8.0 or later, and "
            f"{torch.cuda.get_device_name()} is older. Use the CPU."
        )
