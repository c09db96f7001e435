import numpy as np
import pytest
import torch
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from clouds import PROBLEM, scattered_batch, stirred
from pcseg_models import ARCHITECTURES
from pcseg_models.kernel_points import kernel_points
from pcseg_models.kpconv.convolution import Neighbourhood, fitting_loss, repulsive_loss
from pcseg_models.network import Level

RIGID, DEFORM = ARCHITECTURES["kpconv"], ARCHITECTURES["kpconv-deform"]


@pytest.mark.parametrize(
    ("count", "edges", "length"),
    [(5, 6, (8 / 3) ** 0.5), (7, 12, 2**0.5), (13, 30, 1 / np.sin(0.4 * np.pi))],
    ids=["tetrahedron", "octahedron", "icosahedron"],
)
def test_kernel_points_form_centred_regular_solids(count, edges, length):
    centre, *corners = kernel_points(count)
    assert not centre.any()
    np.testing.assert_allclose(np.linalg.norm(corners, axis=1), 1, atol=0.01)
    np.testing.assert_allclose(np.sort(pdist(corners))[:edges], length, atol=0.01)


def test_the_last_five_blocks_deform_and_learn_their_offsets_slowly():
    network = DEFORM(PROBLEM, DEFORM.settings_type(width=4))
    blocks = "2.blocks.0", "2.down", "3.blocks.0", "3.down", "4.blocks.0"
    scales = {f"encoder.stages.{block}.convolve.0.offsets.weight": 0.1 for block in blocks}
    assert network.learning_rate_scales() == scales
    assert not any(network.get_parameter(name).any() for name in scales)


def test_with_no_offsets_the_deformable_network_is_the_rigid_one():
    # One level, since the wider radius changes what a strided shortcut pools.
    settings = {"width": 4, "depth": 1, "neighbours": [200]}
    rigid = stirred(RIGID, **settings)
    deformable = DEFORM(PROBLEM, DEFORM.settings_type(modulated=True, **settings)).eval()
    deformable.load_state_dict(rigid.state_dict(), strict=False)
    inputs = scattered_batch(rigid, 200)
    torch.testing.assert_close(deformable(inputs), rigid(inputs), atol=1e-4, rtol=1e-4)


def test_only_deformable_networks_in_training_add_to_the_loss():
    network = stirred(DEFORM, width=4, depth=2)
    assert network.regulariser() == 0
    network.train()(scattered_batch(network, 100))
    network.regulariser().backward()
    assert all(network.get_parameter(name).grad.any() for name in network.learning_rate_scales())
    assert stirred(RIGID, width=4, depth=2).train().regulariser() == 0


def test_the_losses_of_a_small_kernel():
    level = Level(torch.tensor([[5.0, 0, 0]]), None, torch.tensor([0, 1], dtype=torch.int32), None)
    moved = torch.tensor([[[0.0, 0, 0], [0.25, 0, 0], [0, 3, 0]]], requires_grad=True)
    fit = fitting_loss(moved, Neighbourhood(None, level, level), sigma=2)
    assert fit.item() == pytest.approx((0.25**2 + 3**2) / 3 / 2**2)
    repulsion = repulsive_loss(moved)
    repulsion.backward()
    assert repulsion.item() == pytest.approx(2 * 0.75**2)
    assert moved.grad[0].tolist() == [[1.5, 0, 0], [-1.5, 0, 0], [0, 0, 0]]


def test_calibrated_caps_leave_four_neighbourhoods_in_five_uncut():
    settings = DEFORM.settings_type(width=4, depth=2, deformable_blocks=1)
    inputs = scattered_batch(DEFORM(PROBLEM, settings), 2000)
    pyramid = [Level(*(inputs[f"{name}{level}"] for name in Level._fields)) for level in (0, 1)]
    caps = settings.calibrated([pyramid], PROBLEM.grid_size).neighbours
    for level, cap, cells in zip(pyramid, caps, [2.5, 10], strict=True):
        radius = cells * PROBLEM.grid_size
        counts = KDTree(level.points).query_ball_point(level.points, radius, return_length=True)
        assert (counts < cap).mean() <= 0.8 <= (counts <= cap).mean()
    chosen = DEFORM.settings_type(depth=2, neighbours=[3, 4])
    assert chosen.calibrated([pyramid], PROBLEM.grid_size) == chosen
