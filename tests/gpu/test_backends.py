"""Choosing a back end. A GPU that is not there stands in for a broken one."""

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import pcseg
from pcseg.cli import app
from pcseg.core.progress import Progress
from pcseg.runtime import backends, requirements
from pcseg.runtime.gpu.cuda_graph import open_session
from pcseg.runtime.gpu.torch_runner import TorchRunner
from pcseg.runtime.graph import StandardPart, split
from pcseg.runtime.loading import read_model
from pcseg.synthetic import generate_scene

pytestmark = pytest.mark.skipif(requirements.has_gpu(), reason="needs a machine with no GPU")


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


def test_onnx_runtime_is_not_left_to_fall_back():
    part = next(piece for piece in split(read_model(None).graph) if isinstance(piece, StandardPart))
    with pytest.raises(RuntimeError, match="CUDA"):
        open_session(part.model, torch.device("cuda", 0))


def test_a_gpu_that_pytorch_cannot_use_is_explained(monkeypatch):
    monkeypatch.setattr(requirements, "has_gpu", lambda: True)
    with pytest.raises(requirements.Unavailable, match=r"PyTorch .* cannot use it"):
        requirements.require("This", "gpu", "torch")


def test_auto_passes_over_what_is_absent_or_wrong(monkeypatch):
    monkeypatch.setattr("pcseg.runtime.loading.has_gpu", lambda: True)
    monkeypatch.setitem(backends.BACKENDS, "cuda", wrong)
    pcseg.load_model(progress=(notes := Notes()))
    broken, chosen = notes
    assert "cuda back end does not work: the logits differ" in broken
    assert chosen == "Back end: torch on the CPU"


def test_auto_says_why_a_gpu_stays_idle(monkeypatch):
    for module in "loading", "backends":
        monkeypatch.setattr(f"pcseg.runtime.{module}.has_gpu", lambda: True)
    monkeypatch.setattr(requirements, "find_spec", lambda package: None)
    pcseg.load_model(progress=(notes := Notes()))
    assert notes[0].endswith('pip install ".[gpu]"')
    assert notes[1:] == ["Back end: cpu"]


def test_doctor_fails_only_for_a_broken_back_end(monkeypatch):
    def states(status):
        result = CliRunner().invoke(app, ["doctor"])
        assert result.exit_code == status
        assert torch.__version__ in result.stdout
        return dict(line.split()[:2] for line in result.stdout.splitlines()[-4:])

    assert states(0) == {"cpu": "works", "torch": "works", "cuda": "absent", "tensorrt": "absent"}
    monkeypatch.setitem(backends.BACKENDS, "cuda", wrong)
    assert states(1)["cuda"] == "broken"
