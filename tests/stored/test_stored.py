"""Files that a release wrote must keep their meaning. Never regenerate them: add a folder."""

from pathlib import Path

import numpy as np
import pytest

import pcseg
from pcseg.runtime.torch_runner import TorchRunner
from pcseg.training.checkpoint import Checkpoint

VERSIONS = sorted(path.parent for path in Path(__file__).parent.glob("*/model.onnx"))


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_stored_run_gives_the_probabilities_that_it_gave(folder):
    stored = dict(np.load(folder / "scene.npz"))
    expected, run = stored.pop("probabilities"), Checkpoint.load(folder / "checkpoint.pt")
    stored["fields"] = {"intensity": stored.pop("intensity")}
    for model in folder / "model.onnx", TorchRunner(run.network, run.card):
        options = pcseg.Options(extras=["probabilities"])
        fields = pcseg.predict(pcseg.Cloud(**stored), model=model, options=options).fields
        np.testing.assert_allclose(np.stack(list(fields.values())), expected, atol=2e-3)
