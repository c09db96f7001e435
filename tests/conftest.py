import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime without pcseg

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real surveys and format samples, which is not part of the project."""
    if not os.environ.get("PCSEG_TEST_DATA"):
        pytest.skip("PCSEG_TEST_DATA is not set")
    return Path(os.environ["PCSEG_TEST_DATA"])
