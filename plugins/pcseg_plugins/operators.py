"""What each operator takes and gives. Every binding is derived from this table."""

from pcseg_plugins.cpu import ball_query, depthwise, farthest, kpconv, nearest, pooling
from pcseg_plugins.schema import Operator, floats, ints

DOMAIN = "pcseg"
VERSION = 1

_POINTS = {"queries": floats("queries", 3), "supports": floats("supports", 3)}
_CLOUDS = _POINTS | {"query_splits": ints("splits"), "support_splits": ints("splits")}
_NEIGHBOURS = {"neighbours": ints("queries", "count")}
_FEATURES = {"features": floats("supports", "channels")} | _NEIGHBOURS
_WEIGHTS = {"weights": floats("outputs", "taps_by_channels")}

FARTHEST_POINT_SAMPLE = Operator(
    name="farthest_point_sample",
    op_type="FarthestPointSample",
    inputs={"points": floats("points", 3), "splits": ints("splits")},
    attributes={"stride": int},
    outputs=[ints("centres"), ints("splits")],
    derived_axes={"centres": farthest.most_centres},
    forward=farthest.sample,
)

BALL_QUERY = Operator(
    name="ball_query",
    op_type="BallQuery",
    inputs=_CLOUDS,
    attributes={"radius": float, "count": int},
    outputs=[ints("queries", "count")],
    forward=ball_query.ball_query,
)

NEAREST_NEIGHBOURS = Operator(
    name="nearest_neighbours",
    op_type="NearestNeighbours",
    inputs=_CLOUDS,
    attributes={"count": int},
    outputs=[ints("queries", "count")],
    forward=nearest.nearest_neighbours,
)

INTERPOLATE = Operator(
    name="interpolate",
    op_type="Interpolate",
    inputs=_FEATURES | {"shares": floats("queries", "count")},
    outputs=[floats("queries", "channels")],
    forward=pooling.interpolate,
    differentiable=["features"],
    backward=pooling.interpolate_backward,
)

NEIGHBOUR_MAX = Operator(
    name="neighbour_max",
    op_type="NeighbourMax",
    inputs=_FEATURES,
    outputs=[floats("queries", "channels")],
    forward=pooling.maximum,
    differentiable=["features"],
    backward=pooling.maximum_backward,
)

KERNEL_INFLUENCE = Operator(
    name="kernel_influence",
    op_type="KernelInfluence",
    inputs=_POINTS | _NEIGHBOURS | {"kernel_points": floats("taps", 3)},
    attributes={"sigma": float},
    outputs=[ints("queries", "count"), floats("queries", "count")],
    forward=depthwise.kernel_influence,
)

DEPTHWISE_KPCONV = Operator(
    name="depthwise_kpconv",
    op_type="KPConv",
    variant="depthwise",
    inputs={
        **_FEATURES,
        "taps": ints("queries", "count"),
        "influences": floats("queries", "count"),
        "weights": floats("taps", "channels"),
    },
    outputs=[floats("queries", "channels")],
    forward=depthwise.convolve,
    differentiable=["features", "weights"],
    backward=depthwise.convolve_backward,
)

RIGID_KPCONV = Operator(
    name="rigid_kpconv",
    op_type="KPConv",
    variant="rigid",
    inputs=_FEATURES | _POINTS | _WEIGHTS | {"kernel_points": floats("taps", 3)},
    attributes={"sigma": float},
    outputs=[floats("queries", "outputs")],
    forward=kpconv.rigid,
    differentiable=["features", "weights"],
    backward=kpconv.rigid_backward,
)

DEFORMABLE_KPCONV = Operator(
    name="deformable_kpconv",
    op_type="KPConv",
    variant="deformable",
    inputs={
        **(_FEATURES | _POINTS | _WEIGHTS),
        "kernel_points": floats("queries", "taps", 3),
        "modulations": floats("queries", "taps"),
    },
    attributes={"sigma": float},
    outputs=[floats("queries", "outputs")],
    forward=kpconv.deformable,
    differentiable=["features", "weights", "kernel_points", "modulations"],
    backward=kpconv.deformable_backward,
)

OPERATORS = (
    FARTHEST_POINT_SAMPLE, BALL_QUERY, NEAREST_NEIGHBOURS, INTERPOLATE, NEIGHBOUR_MAX,
    KERNEL_INFLUENCE, DEPTHWISE_KPCONV, RIGID_KPCONV, DEFORMABLE_KPCONV,
)  # fmt: skip


def find(op_type: str, variant: str) -> Operator | None:
    return next((op for op in OPERATORS if (op.op_type, op.variant) == (op_type, variant)), None)
