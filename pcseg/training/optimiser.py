"""Muon (Jordan et al., 2024) for the linear layers, and AdamW for the other weights."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_WEIGHT_DECAY = 0.02


def make_optimisers(network: nn.Module) -> list[torch.optim.Optimizer]:
    matrices = [
        layer.weight
        for layer in network.modules()
        if isinstance(layer, nn.Linear) and min(layer.weight.shape) >= 16
    ]
    others = [weight for weight in network.parameters() if all(weight is not m for m in matrices)]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True)
    return [adam, Muon(matrices)] if matrices else [adam]


def learning_rate_factor(done: float) -> float:
    """A short warm-up, a plateau, and a straight fall to zero."""
    return min(0.05 + done / 0.02, 1, (1 - done) / 0.7)


class Muon(torch.optim.Optimizer):
    """PyTorch's own works in bfloat16, which most CPUs emulate many times slower."""

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in group["params"]:
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 0.08)
                direction = _orthogonalised(matrix.grad.lerp(momentum, 0.92))
                matrix.mul_(1 - group["lr"] * _WEIGHT_DECAY)
                matrix.sub_(direction, alpha=group["lr"] * 0.1 * max(matrix.shape) ** 0.5)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value close to 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
