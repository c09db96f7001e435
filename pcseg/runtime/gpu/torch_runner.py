"""A network on PyTorch's tensors. Every GPU back end is one of these around another network."""

import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch

from pcseg.model.card import Card
from pcseg.runtime import TooLarge

CPU = torch.device("cpu")

Forward = Callable[[Mapping[str, torch.Tensor]], torch.Tensor]


class TorchRunner:
    """Runs one batch at a time, on a stream of its own, which TensorRT needs to be fast."""

    def __init__(
        self,
        network: Forward,
        card: Card,
        device: torch.device = CPU,
        backend: str = "torch",
        budget: int | None = None,
    ) -> None:
        self.network = network.eval() if isinstance(network, torch.nn.Module) else network
        self.card, self.device, self.budget = card, device, budget
        self.name = f"{backend} on {name_of(device)}"
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        self._lock = threading.Lock()

    def run(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        on_stream: AbstractContextManager[object] = nullcontext()
        if self._stream is not None:
            self._stream.wait_stream(torch.cuda.default_stream(self.device))  # for the weights
            on_stream = torch.cuda.stream(self._stream)
        with self._lock, on_stream, torch.inference_mode():
            try:
                return self.network(as_tensors(inputs, self.device)).cpu().numpy()
            except torch.OutOfMemoryError:
                pass  # its traceback holds the batch's tensors
        torch.cuda.empty_cache()
        raise TooLarge("the GPU's memory")


def as_tensors(
    arrays: Mapping[str, np.ndarray], device: torch.device = CPU
) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


def name_of(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "the CPU"


def current_gpu() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device())
