import torch
from hypothesis import given
from hypothesis import strategies as st

from clouds import assert_matches_definition, batches_of_clouds, search_inputs
from pcseg_plugins import operators, torch_ops


@given(batches_of_clouds(), st.sampled_from([1, 5, 43]))
def test_values_and_gradients_match_the_definitions(clouds, channels):
    arguments = search_inputs(clouds)
    neighbours = torch_ops.ball_query(*arguments, radius=2.0, count=5)
    torch.manual_seed(channels)
    tied = torch.randint(-3, 2, (len(arguments[1]), channels)).float()
    assert_matches_definition(operators.NEIGHBOUR_MAX, [tied, neighbours])
    shares = torch.randn(neighbours.shape)
    assert_matches_definition(operators.INTERPOLATE, [tied, neighbours, shares])


def test_padding_takes_no_part():
    features = torch.tensor([[-1.0, 4], [-2, 6]])
    neighbours = torch.tensor([[1, 0, -1], [-1, -1, -1]], dtype=torch.int32)
    assert torch_ops.neighbour_max(features, neighbours).tolist() == [[-1, 6], [0, 0]]
    shares = torch.tensor([[0.5, 2, 9]] * 2)
    assert torch_ops.interpolate(features, neighbours, shares).tolist() == [[-3, 11], [0, 0]]
