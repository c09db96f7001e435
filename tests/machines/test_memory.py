"""Threads that fit the machine, and one line when its memory runs out."""

import errno
import os
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch

from pcseg import cli
from pcseg.core import machine
from pcseg.core.parallel import usable_cores
from pcseg.model.model_file import ModelFile
from pcseg.runtime.cpu_runner import CpuRunner

GIB = 2**30
TOO_MANY = 2**58  # values, which no address space holds

# A Docker container of version 1 is told the host's name for its group, but sees it as the root.
DOCKER = "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/"
PERIOD = {"cpu/cpu.cfs_period_us": 100000}


@pytest.mark.parametrize(
    ("groups", "files", "free", "threads"),
    [
        (None, {}, 256, 64),
        (None, {}, 8, 12),
        (None, {}, 0.3, 1),
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, 256, 64),
        ("0::/", {"cpu.max": "250000 100000"}, 256, 3),
        ("0::/", {"cpu.max": "10000 100000"}, 256, 1),
        ("0::/", {"memory.max": 2 * GIB}, 256, 2),
        ("0::/job/step", {"job/memory.max": 4 * GIB, "job/step/memory.max": "max"}, 256, 5),
        (DOCKER, {"cpu/cpu.cfs_quota_us": 400000, **PERIOD}, 256, 4),
        (DOCKER, {"cpu/cpu.cfs_quota_us": -1, **PERIOD}, 256, 64),
        (DOCKER, {"memory/memory.limit_in_bytes": 2 * GIB}, 256, 2),
    ],
)
def test_the_default_threads_fit_64_cores_and_their_limits(
    tmp_path, monkeypatch, groups, files, free, threads
):
    for name, value in (files | ({"own": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(f"{value}\n".encode())
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=int(free * GIB)))
    assert usable_cores.__wrapped__() == threads


def exhaust_onnx_runtime():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 18]>
        fill (int64[1] size) => (float[n] logits) { logits = ConstantOfShape(size) }
    """)
    CpuRunner(ModelFile(model, None)).run({"size": np.array([TOO_MANY])})


def fail_to_map():
    raise OSError(errno.ENOMEM, os.strerror(errno.ENOMEM))


def run(monkeypatch, command):
    monkeypatch.setattr(cli, "app", lambda **_: command())
    cli.main()


def test_onnx_runtime_runs_out_of_memory_as_numpy_does():
    with pytest.raises(MemoryError):
        exhaust_onnx_runtime()


@pytest.mark.parametrize(
    "command",
    [lambda: np.empty(TOO_MANY), lambda: torch.empty(TOO_MANY), exhaust_onnx_runtime, fail_to_map],
    ids=["numpy", "torch", "onnxruntime", "mmap"],
)
def test_running_out_of_memory_gives_one_line(monkeypatch, capfd, command):
    with pytest.raises(SystemExit, match=r"^Error: The memory ran out\. .*--threads.*$"):
        run(monkeypatch, command)
    assert capfd.readouterr().err == ""


def test_a_bug_keeps_its_traceback(monkeypatch):
    with pytest.raises(ZeroDivisionError):
        run(monkeypatch, lambda: 1 / 0)
