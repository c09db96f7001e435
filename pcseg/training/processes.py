"""The processes that train one network together: just one, or those that `torchrun` started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

import torch
from torch import distributed, nn

from pcseg.core.errors import PcsegError
from pcseg.core.parallel import usable_cores
from pcseg.core.progress import Progress
from pcseg.runtime import explained
from pcseg.runtime.driver import has_gpu
from pcseg.runtime.gpu.torch_runner import CPU
from pcseg.runtime.gpu.trial import try_kernel
from pcseg.runtime.requirements import Unavailable, require

_PATIENCE = timedelta(hours=2)  # the others wait while the leader validates


@dataclass(frozen=True)
class Processes:
    device: torch.device = CPU
    threads: int = 1
    rank: int = 0
    size: int = 1

    @classmethod
    def gather(cls, device: str, threads: int | None, progress: Progress) -> Self:
        rank, size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        share = max(1, usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)))
        return cls(_choose_device(device, size, progress), threads or share, rank, size)

    @property
    def leads(self) -> bool:
        """Only the leader reports, validates and writes."""
        return self.rank == 0

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    @contextmanager
    def sharing(self, network: nn.Module) -> Iterator[nn.Module]:
        """The network on this process's device, with gradients averaged over the processes."""
        network.to(self.device)
        if self.size == 1:
            yield network
            return
        distributed.init_process_group("nccl" if self.on_gpu else "gloo", timeout=_PATIENCE)
        try:
            yield nn.parallel.DistributedDataParallel(network)
        finally:
            distributed.destroy_process_group()

    def agree(self, value: float) -> float:
        """The leader's value."""
        if self.size == 1:
            return value
        shared = torch.tensor([value], dtype=torch.float64, device=self.device)
        distributed.broadcast(shared, 0)
        return shared.item()


def _choose_device(choice: str, size: int, progress: Progress) -> torch.device:
    if choice not in ("auto", "cpu", "cuda"):
        raise PcsegError(f"There is no device {choice!r}. Choose auto, cpu or cuda.")
    if choice == "cpu" or (choice == "auto" and not has_gpu()):
        return CPU
    try:
        return _own_gpu()
    except PcsegError as error:
        # A fault may be one process's alone, and the others would wait for it on their GPUs.
        if choice == "cuda" or (size > 1 and not isinstance(error, Unavailable)):
            raise
        progress.note(str(error))
        return CPU


def _own_gpu() -> torch.device:
    require(user := "Training on a GPU", "gpu", "torch", "triton")
    number, count = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
    if number >= count:
        raise PcsegError(f"Each process needs a GPU of its own. Give --nproc-per-node {count}.")
    with explained(f"GPU {number} does not start", "Check with `nvidia-smi` that it is free."):
        torch.cuda.set_device(number)
    try_kernel(user, device := torch.device("cuda", number))
    return device
