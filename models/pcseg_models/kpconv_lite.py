"""A U-Net of depthwise KPConv blocks, built for speed."""

from typing import NamedTuple, Self

import torch
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional

from pcseg_models.kernel_points import kernel_points
from pcseg_models.layers import PointHead, dense
from pcseg_models.network import Level, Network, Problem, Settings
from pcseg_plugins import torch_ops

# In cells of the level that is read.
_RADIUS = 2.1
_SHELL = 1.25
_SIGMA = 1.5
_SLIGHT_RISE = 0.15


class LiteSettings(Settings):
    widths: list[PositiveInt] = Field([16, 32, 64, 96, 128], min_length=1, max_length=8)
    encoder_blocks: list[NonNegativeInt] = [1, 1, 2, 2, 2]
    decoder_blocks: list[NonNegativeInt] = [1, 1, 1, 1]
    kernel_points: int = Field(15, ge=1, le=128)
    neighbours: int = Field(12, ge=1, le=256)
    rises: int = Field(0, ge=0, le=64)

    @property
    def levels(self) -> int:
        return len(self.widths)

    @model_validator(mode="after")
    def _one_depth_per_level(self) -> Self:
        if (len(self.encoder_blocks), len(self.decoder_blocks)) != (self.levels, self.levels - 1):
            raise ValueError("encoder_blocks needs one entry per width, decoder_blocks one fewer")
        return self


class Neighbourhood(NamedTuple):
    neighbours: Tensor
    taps: Tensor
    influences: Tensor


class Kernel(nn.Module):
    """The geometry of one level, which all of its blocks share."""

    points: Tensor

    def __init__(self, cell_size: float, settings: LiteSettings) -> None:
        super().__init__()
        self.cell_size, self.count = cell_size, settings.neighbours
        placed = kernel_points(settings.kernel_points) * _SHELL * cell_size
        self.register_buffer("points", torch.tensor(placed, dtype=torch.float32))

    def forward(self, queries: Level, supports: Level) -> Neighbourhood:
        neighbours = torch_ops.ball_query(
            queries.points, supports.points, queries.splits, supports.splits,
            radius=_RADIUS * self.cell_size, count=self.count,
        )  # fmt: skip
        taps, influences = torch_ops.kernel_influence(
            queries.points, supports.points, neighbours, self.points, sigma=_SIGMA * self.cell_size
        )
        return Neighbourhood(neighbours, taps, influences)


class DepthwiseKPConv(nn.Module):
    def __init__(self, width: int, taps: int) -> None:
        super().__init__()
        self.taps = nn.Parameter(torch.randn(taps, width) * 0.3)
        nn.init.ones_(self.taps[0])

    def forward(self, features: Tensor, neighbourhood: Neighbourhood) -> Tensor:
        return torch_ops.depthwise_kpconv(features, *neighbourhood, self.taps)


class Rises(nn.Module):
    """Learnt sums of how far a cell's neighbours lie above it, which show slopes, steps and bends.

    The kernel points are too far apart to tell heights so finely.
    """

    def __init__(self, count: int, taps: int, cell_size: float) -> None:
        super().__init__()
        self.unit = _SLIGHT_RISE * cell_size
        self.taps = nn.Parameter(torch.randn(taps, count) * 0.5 + torch.eye(1, count))

    def forward(self, level: Level, neighbourhood: Neighbourhood) -> Tensor:
        count, z = self.taps.shape[1], level.points[:, 2:] / self.unit
        has_z = (torch.arange(2 * count, device=z.device) < count).float()
        taps = torch.cat([self.taps, self.taps], dim=1)
        sums = torch_ops.depthwise_kpconv(z * has_z + (1 - has_z), *neighbourhood, taps)
        return 2 * functional.softsign(sums[:, :count] - z * sums[:, count:])


class Block(nn.Module):
    """Mix across space, then across channels, and add the result to the input."""

    def __init__(self, width: int, taps: int) -> None:
        super().__init__()
        self.convolve = DepthwiseKPConv(width, taps)
        self.expand = dense(width, 2 * width)
        self.project = nn.Linear(2 * width, width, bias=False)
        nn.init.zeros_(self.project.weight)

    def forward(self, features: Tensor, neighbourhood: Neighbourhood) -> Tensor:
        hidden = self.expand(self.convolve(features, neighbourhood))
        return features.addmm(hidden, self.project.weight.T)


class Stage(nn.Module):
    """One level of the U-Net, with all the coarser ones inside it."""

    def __init__(self, problem: Problem, settings: LiteSettings, level: int) -> None:
        super().__init__()
        width, taps = settings.widths[level], settings.kernel_points
        pooled = settings.widths[level - 1] if level else 0
        self.kernel = Kernel(problem.grid_size * 2**level, settings)
        rises = settings.rises if level else 0  # the finest level would cost most, and gain least
        self.rises = Rises(rises, taps, self.kernel.cell_size) if rises else None
        self.embed = dense(rises + pooled + problem.cell_features, width)
        self.encoder = nn.ModuleList(
            Block(width, taps) for _ in range(settings.encoder_blocks[level])
        )
        if level + 1 < settings.levels:
            self.down = DepthwiseKPConv(width, taps)
            self.coarser = Stage(problem, settings, level + 1)
            self.up = dense(settings.widths[level + 1], width)
            self.decoder = nn.ModuleList(
                Block(width, taps) for _ in range(settings.decoder_blocks[level])
            )

    def forward(self, features: Tensor, pyramid: list[Level]) -> Tensor:
        level, *rest = pyramid
        neighbourhood = self.kernel(level, level)
        if self.rises:
            features = torch.cat([self.rises(level, neighbourhood), features], dim=1)
        features = self.embed(features)
        for block in self.encoder:
            features = block(features, neighbourhood)
        if rest:
            pooled = self.down(features, self.kernel(rest[0], level))
            coarse = self.coarser(torch.cat([pooled, rest[0].features], dim=1), rest)
            features = features + self.up(coarse).index_select(0, rest[0].parents)
            for block in self.decoder:
                features = block(features, neighbourhood)
        return features


class KPConvLite(Network):
    settings_type = LiteSettings
    takes_more_features = True

    def __init__(self, problem: Problem, settings: LiteSettings) -> None:
        super().__init__(problem, settings)
        self.unet = Stage(problem, settings, level=0)
        self.head = PointHead(settings.widths[0], problem.point_features, problem.classes)

    def logits(self, pyramid: list[Level], point_features: Tensor) -> Tensor:
        cells = self.unet(pyramid[0].features, pyramid)
        return self.head(cells, pyramid[0].parents, point_features)
