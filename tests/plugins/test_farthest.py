import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clouds import clouds, joined
from pcseg_plugins import definitions, torch_ops


def plain_loop(cloud, stride):
    chosen, gaps = [], np.full(len(cloud), np.inf, np.float32)
    for _ in range(0, len(cloud), stride):
        chosen.append(gaps.argmax())
        squares = (cloud - cloud[chosen[-1]]) ** 2
        gaps = np.minimum(gaps, squares[:, 0] + squares[:, 1] + squares[:, 2])
    return chosen


@settings(max_examples=60)
@given(st.lists(clouds(), min_size=1, max_size=4), st.sampled_from([1, 2, 4, 100]))
def test_each_cloud_is_sampled_as_if_alone(batch, stride):
    points, splits = joined(batch)
    alone = [plain_loop(cloud, stride) for cloud in batch]
    expected = [splits[cloud].item() + row for cloud, rows in enumerate(alone) for row in rows]
    for sample in torch_ops.farthest_point_sample, definitions.farthest_point_sample:
        centres, centre_splits = sample(points, splits, stride=stride)
        spare = len(centres) - len(expected)
        assert 0 <= spare < len(batch)
        assert centres.tolist() == expected + [-1] * spare
        assert centre_splits.diff().tolist() == [len(rows) for rows in alone]


@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_skipping_buckets_changes_nothing_even_among_ties(decimals):
    cloud = (np.random.default_rng(0).random((3001, 3)) * [15, 15, 2]).round(decimals)
    cloud = cloud.astype(np.float32)
    centres, _ = torch_ops.farthest_point_sample(*joined([cloud]), stride=2)
    assert centres.tolist() == plain_loop(cloud, 2)
