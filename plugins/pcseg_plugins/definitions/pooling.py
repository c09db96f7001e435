"""The operators that merge the neighbours' features. No neighbours give zeros."""

import torch
from torch import Tensor

from pcseg_plugins.definitions.basics import gather


def interpolate(features: Tensor, neighbours: Tensor, shares: Tensor) -> Tensor:
    """The sum over neighbours of share x features."""
    return (shares[..., None] * gather(features, neighbours)).sum(dim=1)


def neighbour_max(features: Tensor, neighbours: Tensor) -> Tensor:
    """Each channel's largest value. The first neighbour that holds it takes the gradient."""
    padding = (neighbours < 0)[..., None]
    largest, _ = torch.where(padding, -torch.inf, gather(features, neighbours)).max(dim=1)
    return torch.where(padding[:, 0], 0, largest)
