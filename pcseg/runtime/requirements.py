"""What each back end needs."""

from importlib.util import find_spec

from pcseg.core.errors import PcsegError
from pcseg.runtime import explained
from pcseg.runtime.driver import has_gpu, newest_cuda

_NO_GPU = "an NVIDIA GPU with its driver"
_OLDEST_GPU = (8, 0)  # for Triton and for bfloat16
_OLDEST_DRIVERS = {12: 525, 13: 580}  # for each major version of CUDA


class Unavailable(PcsegError):
    """A back end is not set up, as opposed to broken."""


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
        with explained(f"{user} needs PyTorch, which does not start", "Install it again."):
            _require_cuda_in_torch(user)


def require_gpu(user: str, extra: str = "gpu", *packages: str) -> None:
    """A GPU on which a kernel has just run."""
    require(user, extra, "torch", "triton", *packages)
    import torch

    from pcseg.runtime.gpu.trial import try_kernel

    try_kernel(user, torch.device("cuda"))


def require_tensorrt(user: str) -> None:
    require_gpu(user, "trt", "tensorrt")


def _require_cuda_in_torch(user: str) -> None:
    import torch

    needed, (major, minor) = int((torch.version.cuda or "0").split(".")[0]), newest_cuda()
    if major < needed:
        release = f" to {_OLDEST_DRIVERS[needed]} or later" if needed in _OLDEST_DRIVERS else ""
        raise PcsegError(
            f"{user} needs a driver for CUDA {needed}, and this one is for {major}.{minor}. "
            f"Update it{release}, or install the CUDA {major} builds of PyTorch, ONNX Runtime "
            "and TensorRT."
        )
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
