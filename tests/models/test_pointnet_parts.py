import math

import pytest
import torch

from pcseg_models.layers import SpreadLinear
from pcseg_models.pointnet2.grouping import Points, sample
from pcseg_models.pooling import pool

NEAR = 1 / (1 + math.exp(-5 * 0.5))


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ("max", [-1]),
        ("mean", [-2]),
        ("weighted-mean", [-NEAR - 3 * (1 - NEAR)]),
        ("max-and-mean", [-1, -2]),
    ],
)
def test_the_four_poolings_skip_padding(pooling, expected):
    features = torch.tensor([[-1.0], [-3], [100]])
    offsets = torch.tensor([[0, 0, 0], [0.3, 0.4, 0], [0, 0, 0]])
    groups = torch.tensor([[0, 1, -1], [-1, -1, -1]], dtype=torch.int32)
    pooled, empty = pool(pooling, features, groups, offsets)
    assert pooled.tolist() == pytest.approx(expected)
    assert not empty.any()


def test_multiplying_before_grouping_is_the_same_layer():
    torch.manual_seed(0)
    layer, members = SpreadLinear(5, 3, 4), torch.tensor([1, 1, 0])
    features, offsets = torch.randn(2, 5), torch.randn(3, 3)
    expected = torch.cat([features[members], offsets], dim=1) @ layer.weight.T
    torch.testing.assert_close(layer((features, lambda rows: rows[members], offsets)), expected)


def test_training_sees_no_spare_centres():
    points = Points(torch.arange(36.0).view(12, 3), torch.tensor([0, 4, 8, 12], dtype=torch.int32))
    assert len(sample(points, 4, trim=False).xyz) == 5
    assert sample(points, 4, trim=True).xyz.tolist() == points.xyz[::4].tolist()
