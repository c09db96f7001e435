"""The operators as Triton kernels, on contiguous float32 and int32 tensors.

A forward function takes the inputs and then the outputs to fill, and a backward one returns the
gradients. All work goes to PyTorch's current stream, and nothing waits for it. No index or split
is trusted to be in range, because TensorRT's builder times the kernels on arbitrary data.
"""

from pcseg_plugins.gpu.ball_query import ball_query
from pcseg_plugins.gpu.farthest import farthest_point_sample
from pcseg_plugins.gpu.kpconv import (
    deformable_kpconv,
    deformable_kpconv_backward,
    rigid_kpconv,
    rigid_kpconv_backward,
)
from pcseg_plugins.gpu.maximum import neighbour_max, neighbour_max_backward
from pcseg_plugins.gpu.nearest import nearest_neighbours
from pcseg_plugins.gpu.sums import (
    depthwise_kpconv,
    depthwise_kpconv_backward,
    interpolate,
    interpolate_backward,
)
from pcseg_plugins.gpu.taps import kernel_influence

__all__ = [
    "ball_query",
    "deformable_kpconv",
    "deformable_kpconv_backward",
    "depthwise_kpconv",
    "depthwise_kpconv_backward",
    "farthest_point_sample",
    "interpolate",
    "interpolate_backward",
    "kernel_influence",
    "nearest_neighbours",
    "neighbour_max",
    "neighbour_max_backward",
    "rigid_kpconv",
    "rigid_kpconv_backward",
]
