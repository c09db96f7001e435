"""The GPU path. Without --gpu, in Triton's interpreter and NVIDIA's GPU-free libraries."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import torch

from clouds import scattered_batch, stirred
from pcseg_exporters.to_onnx import to_onnx
from pcseg_models import ARCHITECTURES

NARROW = {
    "kpconv-lite": {"widths": [8, 8], "encoder_blocks": [1, 1], "decoder_blocks": [0], "rises": 2},
    "kpconv": {"width": 4, "depth": 2},
    "kpconv-deform": {"width": 4, "depth": 2, "deformable_blocks": 1, "modulated": True},
    **{f"pointnet2-{kind}": {"width": 0.125, "depth": 2} for kind in ("ssg", "msg", "mrg")},
}


@pytest.fixture(scope="session")
def device(pytestconfig):
    return torch.device("cuda", 0) if pytestconfig.getoption("--gpu") else torch.device("cpu")


@pytest.fixture(scope="session", params=ARCHITECTURES)
def architecture(request):
    return request.param


@pytest.fixture(scope="session")
def network(architecture):
    return stirred(ARCHITECTURES[architecture], **NARROW[architecture])


@pytest.fixture(scope="session")
def graph(network):
    return to_onnx(network, scattered_batch(network, 300, 120))


@pytest.fixture(scope="session")
def lean():
    """NVIDIA's lean runtime, which pcseg's modules import in place of the full library."""
    pytest.importorskip("triton")
    library = pytest.importorskip("tensorrt_lean")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "tensorrt", library)
        import_module("pcseg.runtime.gpu.tensorrt_graph").plugin.register()
    return library


@pytest.fixture(scope="session")
def helper():
    """Start a script of this folder in a process of its own, with no interpreter."""
    folder = Path(__file__).parent
    paths = os.pathsep.join(filter(None, [str(folder.parent), os.environ.get("PYTHONPATH")]))
    settings = os.environ | {"PYTHONPATH": paths, "TRITON_INTERPRET": "0"}

    def start(script, *arguments):
        command = [sys.executable, folder / script, *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(command, env=settings, text=True, **pipes)

    return start
