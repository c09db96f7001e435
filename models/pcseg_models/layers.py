"""Pointwise layers that the networks share."""

from torch import Tensor, nn


def dense(inputs: int, outputs: int) -> nn.Sequential:
    """Export folds a batch norm into the linear layer before it in a `Sequential`."""
    return nn.Sequential(
        nn.Linear(inputs, outputs, bias=False),
        nn.BatchNorm1d(outputs),
        nn.ReLU(inplace=True),
    )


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
