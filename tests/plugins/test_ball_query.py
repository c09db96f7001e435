import numpy as np
import pytest
import torch
from clouds import batches_of_clouds, joined
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from pcseg_plugins import definitions, torch_ops


def brute_force(queries, supports, radius, count):
    rows, first = [], 0
    for here, there in zip(queries, supports, strict=True):
        for query in here:
            squares = (there - query) ** 2
            squared = squares[:, 0] + squares[:, 1] + squares[:, 2]
            hits = sorted(
                (d, first + j) for j, d in enumerate(squared) if d < np.float32(radius) ** 2
            )
            rows.append(([j for _, j in hits] + [-1] * count)[:count])
        first += len(there)
    return np.array(rows, np.int32).reshape(-1, count)


@given(batches_of_clouds(), st.sampled_from([0.01, 0.5, 1, 2.1, 1000]), st.integers(1, 40))
def test_kernel_and_definition_match_brute_force(clouds, radius, count):
    (queries, query_splits), (supports, support_splits) = map(joined, clouds)
    arguments = queries, supports, query_splits, support_splits
    expected = brute_force(*clouds, radius, count)
    for ball_query in torch_ops.ball_query, definitions.ball_query:
        np.testing.assert_array_equal(ball_query(*arguments, radius=radius, count=count), expected)


@pytest.mark.parametrize("stray", [0, 1e6])
def test_matches_a_kd_tree_on_a_large_cloud(stray):
    cloud = (np.random.default_rng(0).random((20_000, 3)) * [50, 50, 3]).astype(np.float32)
    cloud[0, 0] += stray
    points, splits = joined([cloud])
    found = torch_ops.ball_query(points, points, splits, splits, radius=1.0, count=12).numpy()
    expected = KDTree(cloud).query(cloud, k=12, distance_upper_bound=1.0)[1]
    np.testing.assert_array_equal(found % (len(cloud) + 1), expected)


def test_thousands_of_copies_of_a_point_give_the_lowest_indices():
    points, splits = joined([np.ones((5000, 3), np.float32)])
    found = torch_ops.ball_query(points, points, splits, splits, radius=1.0, count=4)
    assert (found == torch.arange(4)).all()
