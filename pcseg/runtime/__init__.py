"""Running a network. Every back end is a `Runner`."""

import os
from collections.abc import Mapping
from typing import Protocol

import numpy as np

from pcseg.card import Card

# Unless this is set before its import, ONNX Runtime reports on its use over the network.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Runner(Protocol):
    card: Card

    def run(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        """The logits of each point, given `scene.inputs.network_inputs`. Threads may share it."""
