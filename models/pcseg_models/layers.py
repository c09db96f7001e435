"""Pointwise layers that the networks share."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional


class Norm(nn.BatchNorm1d):
    """A coarse level or a batch of objects can have one row, which has no statistics."""

    def forward(self, features: Tensor) -> Tensor:
        if self.training and len(features) < 2:
            averages = self.running_mean, self.running_var
            return functional.batch_norm(features, *averages, self.weight, self.bias, eps=self.eps)
        return super().forward(features)


def normed(linear: nn.Linear, slope: float = 0) -> nn.Sequential:
    """Norm, then a ReLU with this slope below zero.

    Export folds a batch norm into the linear layer before it in a `Sequential`.
    """
    activation = nn.LeakyReLU(slope, inplace=True) if slope else nn.ReLU(inplace=True)
    return nn.Sequential(linear, Norm(linear.out_features), activation)


def dense(inputs: int, outputs: int, slope: float = 0) -> nn.Sequential:
    return normed(nn.Linear(inputs, outputs, bias=False), slope)


def perceptron(widths: Sequence[int]) -> nn.Sequential:
    """Dense layers from the first width to the last."""
    return nn.Sequential(*(dense(*pair) for pair in pairwise(widths)))


def classifier_head(
    widths: Sequence[int], classes: int, dropout: float, slope: float = 0
) -> nn.Sequential:
    hidden = [nn.Sequential(dense(*pair, slope), nn.Dropout(dropout)) for pair in pairwise(widths)]
    return nn.Sequential(*hidden, nn.Linear(widths[-1], classes))


class SpreadLinear(nn.Linear):
    """A linear layer on a few shared rows that are spread over many, joined to those rows' own.

    Spreading is linear too, so the shared rows are multiplied first, while they are few.
    """

    def __init__(self, shared: int, own: int, outputs: int) -> None:
        super().__init__(shared + own, outputs, bias=False)
        self.shared = shared

    def forward(self, parts: tuple[Tensor, Callable[[Tensor], Tensor], Tensor]) -> Tensor:  # type: ignore[override]
        shared, spread, own = parts
        output = spread(functional.linear(shared, self.weight[:, : self.shared], self.bias))
        if self.shared == self.in_features:
            return output
        return output.addmm(own, self.weight[:, self.shared :].T)


class PointHead(nn.Module):
    """Lets the points of one cell take different classes, by their own offset and features."""

    def __init__(self, cell_width: int, point_features: int, classes: int, width: int = 32) -> None:
        super().__init__()
        self.from_cell = nn.Linear(cell_width, width)
        self.from_point = nn.Linear(point_features, width, bias=False)
        self.classify = nn.Linear(width, classes)

    def forward(self, cells: Tensor, parents: Tensor, point_features: Tensor) -> Tensor:
        shared = self.from_cell(cells).index_select(0, parents)
        return self.classify(shared.addmm(point_features, self.from_point.weight.T).relu())
