"""An order of the points in which each cloud keeps its rows and near points come together."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from pcseg_plugins.gpu.basics import cloud_of, own_block
from pcseg_plugins.gpu.launching import kernel, launch

_POINTS = 256
_BITS = tl.constexpr(16)  # for each axis


def z_order(points: Tensor, splits: Tensor) -> Tensor:
    low, high = torch.aminmax(points, dim=0)
    cells = ((points - low) * ((2**_BITS.value - 1) / (high - low).max())).int()
    keys = cloud_of(points, splits)
    launch(_interleave, (triton.cdiv(len(points), _POINTS),), cells, keys, len(points), _POINTS)
    return keys.argsort()


@kernel
def _interleave(
    cells: tl.tensor, keys: tl.tensor, point_count: tl.tensor, POINTS: tl.constexpr
) -> None:
    """Append the bits of x and y to each key, in turns."""
    rows = own_block(0, POINTS)
    live = rows < point_count
    key = tl.load(keys + rows, live, 0) << 2 * _BITS
    for axis in tl.static_range(2):
        cell = tl.load(cells + rows * 3 + axis, live, 0).to(tl.int64)
        for bit in range(_BITS):
            key |= (cell >> bit & 1) << 2 * bit + axis
    tl.store(keys + rows, key, live)
