"""A first run on a GPU machine that is not set up. The driver is a mock."""

import os
from types import SimpleNamespace

import pytest
import torch
from typer.testing import CliRunner

import pcseg
from pcseg.cli import app
from pcseg.core.progress import Notes
from pcseg.runtime import driver, requirements
from pcseg.runtime.compiler import compiler_fault
from pcseg.runtime.gpu.torch_runner import CPU
from pcseg.runtime.gpu.trial import try_kernel
from pcseg.training.processes import Processes

pytest.importorskip("triton")
pytestmark = pytest.mark.skipif(driver.has_gpu(), reason="needs a machine with no GPU")
on_posix = pytest.mark.skipif(os.name == "nt", reason="Triton for Windows has its own compiler")


@pytest.fixture
def machine(monkeypatch):
    """All looks well, but no kernel can run."""
    machine = SimpleNamespace(status=0, cuda=13010, usable=True)

    def report_version(pointer):
        pointer._obj.value = machine.cuda

    library = SimpleNamespace(cuInit=lambda _: machine.status, cuDriverGetVersion=report_version)
    monkeypatch.setattr(driver, "_library", lambda: library)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: machine.usable)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (9, 0))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", lambda number: None)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    return machine


def doctor():
    result = CliRunner().invoke(app, ["doctor"])
    return result.exit_code, {line[:12].strip(): line[13:] for line in result.stdout.splitlines()}


def reason_for_the_cpu():
    """Prediction and training each give it once."""
    notes = Notes()
    assert pcseg.load_model(progress=notes).name == "cpu"
    assert Processes.gather("auto", 1, notes).device == CPU
    predicting, _, training = notes.messages
    assert predicting.split(" needs ")[0] == "Predicting on the GPU"
    assert training.split(" needs ")[0] == "Training on a GPU"
    assert "\n" not in predicting + training
    return predicting, training


def test_the_trial_passes_a_kernel_that_works_and_no_other(monkeypatch):
    try_kernel("This", CPU)
    monkeypatch.setattr("pcseg_plugins.gpu.neighbour_max", lambda *_: None)
    with pytest.raises(pcseg.PcsegError, match="its result is wrong"):
        try_kernel("This", CPU)


@on_posix
def test_a_gpu_that_runs_no_kernel_is_passed_over(machine, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    for reason in reason_for_the_cpu():
        assert "could not run a kernel" in reason and "CC names 'no-such-compiler'" in reason
    status, rows = doctor()
    assert status == 1 and rows["cuda"].startswith("broken")
    assert rows["NVIDIA GPU"] == "found, with a driver for CUDA 13.1"
    assert rows["C compiler"].startswith("CC names")


def test_training_never_leaves_a_gpu_that_it_needs(machine, monkeypatch):
    with pytest.raises(pcseg.PcsegError, match="could not run a kernel"):
        Processes.gather("cuda", 1, Notes())
    monkeypatch.setenv("WORLD_SIZE", "3")
    with pytest.raises(pcseg.PcsegError, match="could not run a kernel"):
        Processes.gather("auto", 1, Notes())
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(pcseg.PcsegError, match="--nproc-per-node 2"):
        Processes.gather("auto", 1, Notes())


def test_an_old_driver_is_named_with_the_fix(machine):
    machine.cuda, machine.usable = 12040, False
    status, rows = doctor()
    assert status == 1
    for reason in rows["cuda"], *reason_for_the_cpu():
        assert "this one is for 12.4. Update it to 580 or later" in reason


def test_a_gpu_that_pytorch_cannot_use_is_explained(machine, monkeypatch):
    machine.usable = False
    monkeypatch.setattr(torch.version, "cuda", None)
    assert all("cannot use it here" in reason for reason in reason_for_the_cpu())


def test_a_gpu_without_its_packages_names_the_extra(machine, monkeypatch):
    monkeypatch.setattr(requirements, "find_spec", lambda package: None)
    assert all(reason.endswith('pip install ".[gpu]"') for reason in reason_for_the_cpu())


@pytest.mark.parametrize(
    ("status", "fix"), [(100, "CUDA_VISIBLE_DEVICES"), (803, "Restart"), (999, "error 999")]
)
def test_a_driver_that_does_not_start_is_explained(machine, status, fix):
    machine.status = status
    assert not driver.has_gpu()
    assert fix in driver.describe_gpu()


@on_posix
def test_a_missing_compiler_and_missing_headers_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sysconfig.get_path", lambda *_: str(tmp_path))
    assert "apt install gcc" in compiler_fault()
    (tmp_path / "clang").touch(0o755)
    assert "no Python.h" in compiler_fault()
    (tmp_path / "Python.h").touch()
    assert compiler_fault() is None
