"""Whole networks, predictions and training runs on a real GPU, against the CPU."""

import copy

import pytest
import torch

import pcseg
from clouds import scattered_batch
from pcseg.io import write_cloud
from pcseg.model.checkpoint import Checkpoint
from pcseg.runtime.gpu.torch_graph import on_pytorch
from pcseg.synthetic import generate_scene
from pcseg_exporters.parity import check_parity

pytestmark = pytest.mark.on_gpu


@pytest.fixture(scope="module", autouse=True)
def _needs_a_gpu(device):
    if device.type != "cuda":
        pytest.skip("needs --gpu")


def on(device, inputs):
    return {name: tensor.to(device) for name, tensor in inputs.items()}


def test_a_model_file_gives_the_cpus_logits(device, network, graph):
    program = on_pytorch(graph, device)
    for counts in [2110], [1], [2, 90, 1, 33]:
        inputs = scattered_batch(network, *counts)
        with torch.no_grad():
            logits = program(on(device, inputs)).cpu()
            assert check_parity(network(inputs).numpy(), logits.numpy()) < 1e-3


def test_a_network_gives_the_cpus_gradients(device, network):
    inputs, gradients = scattered_batch(network, 900, 200), []
    for place in "cpu", device:
        placed = copy.deepcopy(network).to(place)
        placed(on(place, inputs)).square().mean().backward()
        gradients.append(torch.cat([w.grad.flatten() for w in placed.parameters()]).cpu())
    assert (gradients[0] - gradients[1]).norm() < 1e-3 * gradients[0].norm()


def test_the_shipped_model_gives_the_cpus_classes(device):
    scene, model = generate_scene(37, size=300, density=8), pcseg.load_model()
    assert torch.cuda.get_device_name(device) in model.name
    on_gpu = pcseg.predict(scene.xyz, model=model, tile_size=100).codes
    assert (on_gpu != pcseg.predict(scene.xyz, backend="cpu").codes).mean() < 1e-4


def test_a_batch_that_overflows_the_memory_is_split(device):
    scene, model = generate_scene(37, size=400, density=8), pcseg.load_model(backend="torch")
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    roomy, budget = pcseg.predict(scene.xyz, model=model, tile_size=60).codes, model.budget
    share = torch.cuda.max_memory_allocated() / torch.cuda.mem_get_info()[1]
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(share * 0.7)
    try:
        cramped = pcseg.predict(scene.xyz, model=model, tile_size=60).codes
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert model.budget < budget
    assert (roomy != cramped).mean() < 1e-4


def test_a_run_learns_on_the_gpu_and_resumes_on_the_cpu(tmp_path):
    write_cloud(scan := tmp_path / "scan.las", generate_scene(36, size=200, density=4))
    run = pcseg.train(scan, tmp_path / "run", max_steps=150, device="cuda", threads=4)
    assert run.scores.accuracy > 0.85
    pcseg.train(scan, tmp_path / "run", max_steps=152, device="cpu", resume=True, threads=2)
    assert Checkpoint.load(run.checkpoint).step == 152
