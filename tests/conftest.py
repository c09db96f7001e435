import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime without pcseg

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="run the tests marked on_gpu, on the GPU")


def pytest_configure(config):
    if config.getoption("--gpu"):
        config.option.markexpr = "on_gpu"
    else:  # the same on every machine; Triton reads this when a kernel is defined
        os.environ.update(CUDA_VISIBLE_DEVICES="-1", TRITON_INTERPRET="1")


@pytest.fixture(scope="session")
def data():
    """The folder of real surveys and format samples, which is not part of the project."""
    if not os.environ.get("PCSEG_TEST_DATA"):
        pytest.skip("PCSEG_TEST_DATA is not set")
    return Path(os.environ["PCSEG_TEST_DATA"])
