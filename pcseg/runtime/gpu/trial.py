"""One tiny kernel, which shows whether Triton can compile and launch on a GPU."""

import torch

from pcseg.runtime import explained
from pcseg.runtime.compiler import compiler_fault


def try_kernel(user: str, device: torch.device) -> None:
    fix = compiler_fault() or "Check with `nvidia-smi` that the GPU is free, or use the CPU."
    with explained(f"{user} needs Triton, which could not run a kernel", fix):
        from pcseg_plugins.gpu import neighbour_max

        features = torch.tensor([[1.0], [3.0], [2.0]], device=device)
        neighbours = torch.tensor([[0, 1, 2]], dtype=torch.int32, device=device)
        neighbour_max(features, neighbours, largest := features.new_zeros(1, 1))
        if largest.item() != 3:
            raise RuntimeError("its result is wrong")
