"""TensorRT's pointers and streams as PyTorch's. Triton's interpreter takes host pointers."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import triton

DEVICE = "cpu" if triton.knobs.runtime.interpret else "cuda"


def view(address: int, shape: Sequence[int], dtype: str) -> torch.Tensor:
    if not math.prod(shape):  # its address may be null
        return torch.empty(*shape, dtype=getattr(torch, dtype), device=DEVICE)
    layout = {"shape": tuple(shape), "typestr": np.dtype(dtype).str, "data": (address, False)}
    if DEVICE == "cpu":
        host = SimpleNamespace(__array_interface__=layout | {"version": 3})
        return torch.from_numpy(np.asarray(host))
    # This version of the protocol names no stream, so nothing is waited for.
    foreign = SimpleNamespace(__cuda_array_interface__=layout | {"version": 2})
    return torch.as_tensor(foreign, device=DEVICE)


def on_stream(handle: int) -> AbstractContextManager[Any]:
    """PyTorch and Triton launch on it, and scratch memory is reused only in its order."""
    if DEVICE == "cpu":
        return nullcontext()
    # Given the null handle, `ExternalStream` would make a new stream.
    stream = torch.cuda.ExternalStream(handle) if handle else torch.cuda.default_stream()
    return torch.cuda.stream(stream)
