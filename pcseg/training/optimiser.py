"""Muon (Jordan et al., 2024) for the linear layers, and AdamW for the other weights."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from pcseg_models.network import Network

_WEIGHT_DECAY = 0.02
_SMALLEST_SIDE = 16
_LARGEST_MATRIX = 2**17  # beyond this, orthogonalising costs more than the rest of a step


def make_optimisers(network: Network) -> list[torch.optim.Optimizer]:
    """Each group's "scale" multiplies the learning rate."""
    scales = network.learning_rate_scales()
    matrices = {
        f"{name}.weight": layer.weight
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear) and f"{name}.weight" not in scales
        if min(layer.weight.shape) >= _SMALLEST_SIDE and layer.weight.numel() <= _LARGEST_MATRIX
    }
    groups: dict[float, list[Tensor]] = {}
    for name, weight in network.named_parameters():
        if name not in matrices:
            # Adam's steps are of one size, which would swamp the small weights of a wide layer.
            width = (weight.numel() / _LARGEST_MATRIX) ** 0.25 * 4 if weight.dim() > 1 else 1
            groups.setdefault(scales.get(name, 1) / max(1, width), []).append(weight)
    adam = torch.optim.AdamW(
        [{"params": weights, "scale": scale} for scale, weights in groups.items()],
        betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True,
    )  # fmt: skip
    return [adam, Muon(matrices.values())] if matrices else [adam]


def learning_rate_factor(done: float) -> float:
    """A short warm-up, a plateau, and a straight fall to zero."""
    return min(0.05 + done / 0.02, 1, (1 - done) / 0.7)


class Muon(torch.optim.Optimizer):
    """PyTorch's own works in bfloat16, which most CPUs emulate many times slower."""

    def __init__(self, matrices: Iterable[Tensor]) -> None:
        super().__init__(matrices, {"lr": 0.0, "scale": 1})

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
