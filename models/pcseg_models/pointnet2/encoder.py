"""Set abstractions, from the cells to ever fewer centres."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pcseg_models.layers import SpreadLinear, normed, perceptron
from pcseg_models.network import Level, Problem
from pcseg_models.pointnet2.grouping import Points, cloud_regions, regions_around, sample, search
from pcseg_models.pointnet2.settings import Branch, PointNetSettings
from pcseg_models.pooling import pool


class Described(NamedTuple):
    points: Points
    features: Tensor


class PointNet(nn.Module):
    """Shared layers on the members of each region, then pooling."""

    def __init__(
        self, inputs: int, branch: Branch, settings: PointNetSettings, grid_size: float
    ) -> None:
        super().__init__()
        self.branch, self.radius, self.pooling = branch, branch.radius * grid_size, settings.pooling
        self.limit = self.radius if settings.grouping == "ball" else None
        widths = settings.scaled(branch.widths)
        pooled = widths[-1] * (2 if self.pooling == "max-and-mean" else 1)
        after = [pooled, *settings.scaled(branch.after_pooling)]
        self.first = normed(SpreadLinear(inputs, 3 if settings.offsets else 0, widths[0]))
        self.shared, self.after, self.width = perceptron(widths), perceptron(after), after[-1]

    def forward(self, levels: Sequence[Described], centres: Points | None) -> Tensor:
        points, features = levels[0 if self.branch.raw else -1]
        if centres is None:
            regions = cloud_regions(points)
        else:
            neighbours = search(centres, points, self.branch.neighbours, self.limit)
            regions = regions_around(centres, points, neighbours)
        offsets = regions.offsets / self.radius
        members = self.shared(self.first((features, regions.spread, offsets)))
        return self.after(pool(self.pooling, members, regions.groups, offsets))


class SetAbstraction(nn.ModuleList):
    def forward(self, levels: Sequence[Described], centres: Points | None = None) -> Tensor:
        """With no centres, each whole cloud is a region."""
        return torch.cat([branch(levels, centres) for branch in self], dim=1)


class Encoder(nn.Module):
    def __init__(self, problem: Problem, settings: PointNetSettings) -> None:
        super().__init__()
        self.widths = [problem.cell_features]  # of the cells, and of each abstraction after them

        def abstraction(branches: Sequence[Branch]) -> SetAbstraction:
            nets = [
                PointNet(self.widths[0 if branch.raw else -1], branch, settings, problem.grid_size)
                for branch in branches
            ]
            self.widths.append(sum(net.width for net in nets))
            return SetAbstraction(nets)

        used = settings.abstractions[: settings.depth]
        self.strides = [level.stride for level in used]
        self.abstractions = nn.ModuleList(abstraction(level.branches) for level in used)
        self.whole_cloud = abstraction(settings.whole_cloud)

    def forward(self, cells: Level) -> list[Described]:
        levels = [Described(Points(cells.points, cells.splits), cells.features)]
        for stride, abstraction in zip(self.strides, self.abstractions, strict=True):
            centres = sample(levels[-1].points, stride, trim=self.training)
            levels.append(Described(centres, abstraction(levels, centres)))
        return levels
