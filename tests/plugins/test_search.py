import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from clouds import batches_of_clouds, joined, search_inputs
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
def test_ball_query_matches_brute_force(clouds, radius, count):
    arguments = search_inputs(clouds)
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
    found = torch_ops.nearest_neighbours(points, points, splits, splits, count=3)
    # From as far as the stray point, float32 cannot tell the others apart.
    np.testing.assert_array_equal(found[1:], KDTree(cloud).query(cloud[1:], k=3)[1])


def test_thousands_of_copies_of_a_point_give_the_lowest_indices():
    points, splits = joined([np.ones((5000, 3), np.float32)])
    found = torch_ops.ball_query(points, points, splits, splits, radius=1.0, count=4)
    assert (found == torch.arange(4)).all()
    found = torch_ops.nearest_neighbours(points, points, splits, splits, count=4)
    assert (found == torch.arange(4)).all()


@given(batches_of_clouds(), st.integers(1, 40))
def test_nearest_neighbours_match_brute_force(clouds, count):
    expected = brute_force(*clouds, np.inf, count)
    for nearest in torch_ops.nearest_neighbours, definitions.nearest_neighbours:
        np.testing.assert_array_equal(nearest(*search_inputs(clouds), count=count), expected)


@pytest.mark.parametrize("module", [torch_ops, definitions])
def test_rows_of_no_cloud_neither_find_nor_are_found(module):
    points, splits = torch.zeros(4, 3), torch.tensor([0, 2], dtype=torch.int32)
    arguments, expected = (points, points, splits, splits), [[0, 1, -1]] * 2 + [[-1] * 3] * 2
    assert module.ball_query(*arguments, radius=1.0, count=3).tolist() == expected
    assert module.nearest_neighbours(*arguments, count=3).tolist() == expected
    centres, centre_splits = module.farthest_point_sample(points, splits, stride=2)
    assert (centres.tolist(), centre_splits.tolist()) == ([0, -1], [0, 1])


@pytest.mark.parametrize("count", [1, 16, 40, 300])
def test_crowded_balls_with_ties_match_the_definition(count):
    cloud = np.random.default_rng(count).normal(0, 0.6, (900, 3)).round(1).astype(np.float32)
    arguments = search_inputs(([cloud], [cloud]))
    torch.testing.assert_close(
        torch_ops.ball_query(*arguments, radius=1.0, count=count),
        definitions.ball_query(*arguments, radius=1.0, count=count),
    )
