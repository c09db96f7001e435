"""A network run by PyTorch."""

from collections.abc import Mapping

import numpy as np
import torch

from pcseg.card import Card


class TorchRunner:
    def __init__(self, network: torch.nn.Module, card: Card) -> None:
        self.network, self.card = network.eval(), card

    def run(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        with torch.inference_mode():
            return self.network(as_tensors(inputs)).numpy()


def as_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
