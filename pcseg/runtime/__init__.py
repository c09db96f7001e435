"""Running a network. Every back end is a `Runner`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

import numpy as np

from pcseg.core.errors import PcsegError
from pcseg.model.card import Card

# Unless this is set before its import, ONNX Runtime reports on its use over the network.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Runner(Protocol):
    card: Card
    name: str  # the back end, and what it runs on
    budget: int | None  # the points that a batch may hold on a GPU; None on the CPU

    def run(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        """The logits of each point, given `scene.inputs.network_inputs`. Threads may share it."""


class TooLarge(PcsegError):
    """A smaller batch may still fit."""

    def __init__(self, holder: str) -> None:
        super().__init__(
            f"A tile does not fit in {holder}. Give a smaller --tile-size, or --backend cpu."
        )


@contextmanager
def explained(fault: str, fix: str) -> Iterator[None]:
    """Drivers, compilers and runtimes raise all kinds of errors. Each becomes one line."""
    try:
        yield
    except PcsegError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise PcsegError(f"{fault}: {cause}. {fix}") from error
