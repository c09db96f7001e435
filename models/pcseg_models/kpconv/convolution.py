"""Rigid and deformable KPConv as layers."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from pcseg_models.kernel_points import kernel_points
from pcseg_models.kpconv.settings import SHELL, RigidSettings
from pcseg_models.network import Level
from pcseg_plugins import torch_ops


class Neighbourhood(NamedTuple):
    neighbours: Tensor
    queries: Level
    supports: Level


class KPConv(nn.Linear):
    """A linear layer on the kernel points' sums, so that it trains and folds like any other."""

    points: Tensor

    def __init__(self, inputs: int, outputs: int, settings: RigidSettings, cell: float) -> None:
        super().__init__(settings.kernel_points * inputs, outputs, bias=False)
        self.sigma = settings.sigma * cell
        placed = kernel_points(settings.kernel_points) * SHELL * self.sigma
        self.register_buffer("points", torch.tensor(placed, dtype=torch.float32))

    def forward(self, given: tuple[Tensor, Neighbourhood]) -> Tensor:  # type: ignore[override]
        features, (neighbours, queries, supports) = given
        inputs = features, neighbours, queries.points, supports.points, self.weight
        output = self.convolve(inputs, given[1])
        return output if self.bias is None else output + self.bias

    def convolve(self, inputs: tuple[Tensor, ...], around: Neighbourhood) -> Tensor:
        return torch_ops.rigid_kpconv(*inputs, self.points, sigma=self.sigma)


class DeformableKPConv(KPConv):
    """A rigid KPConv moves the kernel points of each query, and may weigh them too."""

    def __init__(self, inputs: int, outputs: int, settings: RigidSettings, cell: float) -> None:
        super().__init__(inputs, outputs, settings, cell)
        self.modulated, self.regularisation = settings.modulated, settings.regularisation
        self.offsets = KPConv(inputs, len(self.points) * (3 + self.modulated), settings, cell)
        nn.init.zeros_(self.offsets.weight)
        self.penalty: Tensor | float = 0.0

    def convolve(self, inputs: tuple[Tensor, ...], around: Neighbourhood) -> Tensor:
        predicted = self.offsets((inputs[0], around)).unflatten(1, (len(self.points), -1))
        moved = self.points + predicted[..., :3] * self.sigma
        last = predicted[..., -1]
        modulations = 2 * last.sigmoid() if self.modulated else torch.ones_like(last)
        if self.training:
            losses = fitting_loss(moved, around, self.sigma) + repulsive_loss(moved / self.sigma)
            self.penalty = self.regularisation * losses / max(1, len(moved))
        return torch_ops.deformable_kpconv(*inputs, moved, modulations, sigma=self.sigma)

    def __getstate__(self) -> dict[str, Any]:
        """A tensor inside an autograd graph cannot be copied."""
        return super().__getstate__() | {"penalty": 0.0}


def fitting_loss(moved: Tensor, around: Neighbourhood, sigma: float) -> Tensor:
    """Each query's mean squared distance from a kernel point to the data, in sigmas, summed."""
    _, queries, supports = around
    taps, places = moved.shape[1], (queries.points[:, None] + moved).flatten(0, 1)
    nearest = torch_ops.nearest_neighbours(
        places.detach(), supports.points, queries.splits * taps, supports.splits, count=1
    )
    return (places - supports.points[nearest[:, 0]]).square().sum() / (taps * sigma**2)


def repulsive_loss(moved: Tensor) -> Tensor:
    """The squared shortfalls below 1 of the distances within each kernel, summed."""
    distances = (moved[:, :, None] - moved.detach()[:, None]).norm(dim=3)
    others = 1 - torch.eye(moved.shape[1], device=moved.device)
    return ((1 - distances).relu().square() * others).sum()
