"""What each operator means, in plain tensor operations. The kernels must match these.

Several clouds lie end to end in one tensor, and `splits` holds the row at which each starts,
then the total. Rows after that belong to no cloud. A list of neighbours is padded at its end
with -1. The exporter traces these same functions into the ONNX nodes' bodies.
"""

from pcseg_plugins.definitions.convolution import (
    deformable_kpconv,
    depthwise_kpconv,
    kernel_influence,
    rigid_kpconv,
)
from pcseg_plugins.definitions.pooling import interpolate, neighbour_max
from pcseg_plugins.definitions.search import ball_query, farthest_point_sample, nearest_neighbours

__all__ = [
    "ball_query",
    "deformable_kpconv",
    "depthwise_kpconv",
    "farthest_point_sample",
    "interpolate",
    "kernel_influence",
    "nearest_neighbours",
    "neighbour_max",
    "rigid_kpconv",
]
