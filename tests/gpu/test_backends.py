"""Choosing a back end. A GPU that is not there stands in for a broken one."""

from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch
from typer.testing import CliRunner

import pcseg
from pcseg.cli import app
from pcseg.core.progress import Progress
from pcseg.runtime import backends, driver
from pcseg.runtime.gpu.cuda_graph import open_session
from pcseg.runtime.gpu.torch_runner import TorchRunner
from pcseg.runtime.graph import StandardPart, split
from pcseg.runtime.loading import read_model
from pcseg.synthetic import generate_scene

pytestmark = pytest.mark.skipif(driver.has_gpu(), reason="needs a machine with no GPU")


class Notes(Progress, list):
    note = list.append


def wrong(path, model):
    classes = len(model.card.classes)
    zeros = TorchRunner(lambda inputs: torch.zeros(len(inputs["parents0"]), classes), model.card)
    return backends.Started(zeros)


def test_torch_labels_as_the_cpu_does_and_says_where_it_runs():
    cloud, notes = generate_scene(1, size=40, density=2), Notes()
    codes = [pcseg.predict(cloud, backend=b, progress=notes).codes for b in ("auto", "torch")]
    assert np.equal(*codes).mean() > 0.999
    assert notes == ["Back end: cpu", "Back end: torch on the CPU"]


@pytest.mark.parametrize(
    ("model", "backend", "named"),
    [
        (None, "cuda", "needs .*an NVIDIA GPU"),
        (None, "tensorrt", r'needs .*tensorrt.*pip install "\.\[trt\]"'),
        (None, "metal", "Choose auto, tensorrt"),
        ("model.engine", "auto", "needs .*tensorrt"),
        ("model.engine", "cpu", "only on TensorRT"),
    ],
)
def test_a_back_end_that_was_asked_for_never_falls_back(model, backend, named):
    with pytest.raises(pcseg.PcsegError, match=named):
        pcseg.load_model(model, backend)


@pytest.mark.parametrize("has_arena", [False, True])
def test_onnx_runtime_is_not_left_to_fall_back(monkeypatch, has_arena):
    if has_arena:
        monkeypatch.setattr("pcseg.runtime.gpu.cuda_graph._register_arena", lambda gpu: None)
    part = next(piece for piece in split(read_model(None).graph) if isinstance(piece, StandardPart))
    with pytest.raises(RuntimeError, match="CUDA"):
        open_session(part.model, torch.device("cuda", 0))


def test_the_cuda_sessions_share_one_arena(monkeypatch):
    arenas, sessions = [], []

    def session(model, options, providers, **_):
        sessions.append(
            (len(arenas), options.get_session_config_entry("session.use_env_allocators"))
        )
        return SimpleNamespace(get_providers=lambda: [providers[0][0]])

    monkeypatch.setattr("onnxruntime.InferenceSession", session)
    monkeypatch.setattr("onnxruntime.create_and_register_allocator_v2", lambda *a: arenas.append(a))
    for _ in range(3):
        open_session(onnx.ModelProto(), torch.device("cuda", 7))
    assert sessions == [(1, "1")] * 3
    [(provider, memory, _, _)] = arenas
    assert (provider, memory.name, memory.device_id) == ("CUDAExecutionProvider", "Cuda", 7)


def test_auto_passes_over_what_is_absent_or_wrong(monkeypatch):
    monkeypatch.setattr("pcseg.runtime.loading.has_gpu", lambda: True)
    monkeypatch.setattr("pcseg.runtime.loading.require_gpu", lambda user: None)
    monkeypatch.setitem(backends.BACKENDS, "cuda", wrong)
    pcseg.load_model(progress=(notes := Notes()))
    broken, chosen = notes
    assert "cuda back end does not work: the logits differ" in broken
    assert chosen == "Back end: torch on the CPU"


def test_doctor_fails_only_for_a_broken_back_end(monkeypatch):
    def states(status):
        result = CliRunner().invoke(app, ["doctor"])
        assert result.exit_code == status
        assert torch.__version__ in result.stdout
        return dict(line.split()[:2] for line in result.stdout.splitlines()[-4:])

    assert states(0) == {"cpu": "works", "torch": "works", "cuda": "absent", "tensorrt": "absent"}
    monkeypatch.setitem(backends.BACKENDS, "cuda", wrong)
    assert states(1)["cuda"] == "broken"
