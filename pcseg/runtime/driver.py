"""NVIDIA's driver. Asking it imports nothing, so the CPU path stays quick."""

import ctypes
import os

_NO_DEVICE = 100
_MISMATCH = 803  # between the driver's library and its kernel module


def has_gpu() -> bool:
    driver = _library()
    return driver is not None and driver.cuInit(0) == 0  # which fails if no device is visible


def newest_cuda() -> tuple[int, int]:
    """The version of CUDA that the driver was made for."""
    version = ctypes.c_int()
    if driver := _library():
        driver.cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000, version.value % 1000 // 10


def describe_gpu() -> str:
    if (driver := _library()) is None:
        return "not found, as there is no NVIDIA driver"
    if (status := driver.cuInit(0)) == 0:
        return "found, with a driver for CUDA {}.{}".format(*newest_cuda())
    if status == _NO_DEVICE:
        return "not found by the driver. Check `nvidia-smi` and CUDA_VISIBLE_DEVICES."
    if status == _MISMATCH:
        return "not usable, as the driver's parts are of different versions. Restart the machine."
    return f"not usable, as the driver gives CUDA error {status}. Check `nvidia-smi`."


def _library() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return None
