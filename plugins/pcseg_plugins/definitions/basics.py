"""The steps that the definitions share."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.overrides import wrap_torch_function


def gather(rows: Tensor, indices: Tensor) -> Tensor:
    """Index -1 reads a row of zeros."""
    return pad(rows, (0, 0, 1, 0))[indices.long() + 1]


def row_numbers(rows: Tensor) -> Tensor:
    return torch.arange(rows.shape[0], device=rows.device)


def cloud_of(rows: Tensor, splits: Tensor) -> Tensor:
    """Rows of no cloud get the number after the last cloud's."""
    return (row_numbers(rows)[:, None] >= splits[1:]).sum(dim=1)


def squared_distance(here: Tensor, there: Tensor) -> Tensor:
    """Summed in a fixed order, because the last bit can decide an index."""
    x, y, z = (here[..., axis] - there[..., axis] for axis in range(3))
    return x * x + y * y + z * z


# ONNX has a node for each of the two below, so a tracer may take them whole.


@wrap_torch_function(lambda values, count: [values])
def smallest(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The first `count` values of each row in rising order, and their columns. Ties keep order."""
    ordered, columns = values.sort(dim=1, stable=True)
    return ordered[:, :count], columns[:, :count]


@wrap_torch_function(lambda times, step, *state: [times])
def repeat(
    times: Tensor, step: Callable[..., tuple[Tensor, ...]], *state: Tensor
) -> tuple[Tensor, ...]:
    for turn in range(int(times)):
        state = step(turn, *state)
    return state
