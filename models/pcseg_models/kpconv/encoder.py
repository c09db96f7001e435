"""The residual encoder that KP-FCNN and KP-CNN share."""

from torch import Tensor, nn
from torch.nn import functional

from pcseg_models.kpconv.convolution import DeformableKPConv, KPConv, Neighbourhood
from pcseg_models.kpconv.settings import RigidSettings, neighbours_within
from pcseg_models.layers import dense, normed
from pcseg_models.network import Level, Problem
from pcseg_plugins import torch_ops

SLOPE = 0.2


class Residual(nn.Module):
    """Narrow to a quarter, convolve, widen, and add the input. Strided if the levels differ."""

    def __init__(self, inputs: int, convolution: KPConv, outputs: int) -> None:
        super().__init__()
        self.narrow = dense(inputs, convolution.out_features, SLOPE)
        self.convolve = normed(convolution, SLOPE)
        self.widen = dense(convolution.out_features, outputs)[:-1]
        self.shortcut = nn.Identity() if inputs == outputs else dense(inputs, outputs)[:-1]

    def forward(self, features: Tensor, around: Neighbourhood) -> Tensor:
        change = self.widen(self.convolve((self.narrow(features), around)))
        if around.queries is not around.supports:
            features = torch_ops.neighbour_max(features, around.neighbours)
        return functional.leaky_relu(change + self.shortcut(features), SLOPE, inplace=True)


class MaxPool(nn.Module):
    def forward(self, features: Tensor, around: Neighbourhood) -> Tensor:
        return torch_ops.neighbour_max(features, around.neighbours)


class Stage(nn.Module):
    """The blocks of one level, and the way down to the next."""

    def __init__(self, settings: RigidSettings, level: int, grid_size: float) -> None:
        super().__init__()
        cell, self.width = grid_size * 2**level, settings.width * 2 ** (level + 1)
        self.radius, self.cap = settings.radius(level) * cell, settings.cap(level)
        narrow, blocks = self.width // 4, list[nn.Module]()
        for deforms in settings.deforms(level):
            convolution = (DeformableKPConv if deforms else KPConv)(narrow, narrow, settings, cell)
            inputs = self.width if blocks else self.width // 2
            blocks.append(Residual(inputs, convolution, self.width))
        self.down = blocks.pop() if len(blocks) > settings.blocks else MaxPool()
        self.blocks = nn.ModuleList(blocks)

    def around(self, queries: Level, supports: Level) -> Neighbourhood:
        neighbours = neighbours_within(self.radius, self.cap, queries, supports)
        return Neighbourhood(neighbours, queries, supports)


class Encoder(nn.Module):
    def __init__(self, problem: Problem, settings: RigidSettings) -> None:
        super().__init__()
        stem = KPConv(problem.cell_features + 1, settings.width, settings, problem.grid_size)
        self.stem = normed(stem, SLOPE)
        stages = [Stage(settings, level, problem.grid_size) for level in range(settings.depth)]
        self.stages, self.widths = nn.ModuleList(stages), [stage.width for stage in stages]

    def forward(self, pyramid: list[Level]) -> list[Tensor]:
        """The features of every level."""
        # The constant input lets a kernel point see how much lies near it.
        features, outputs = functional.pad(pyramid[0].features, (0, 1), value=1.0), list[Tensor]()
        for number, (stage, level) in enumerate(zip(self.stages, pyramid, strict=True)):
            assert isinstance(stage, Stage)
            around = stage.around(level, level)
            if not number:
                features = self.stem((features, around))
            for block in stage.blocks:
                features = block(features, around)
            outputs.append(features)
            if number + 1 < len(pyramid):
                features = stage.down(features, stage.around(pyramid[number + 1], level))
        return outputs
