"""Running a network. Every back end is a `Runner`."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from pcseg.card import Card


class Runner(Protocol):
    card: Card

    def run(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        """The logits of each point, given `scene.inputs.network_inputs`. Threads may share it."""
