"""An ONNX graph as a TensorRT engine, with the custom nodes on the plugins."""

from functools import cache
from typing import Any, NamedTuple

import onnx
import tensorrt as trt

from pcseg_exporters.sizes import Shapes
from pcseg_plugins.trt.plugin import register


class Profile(NamedTuple):
    """The input shapes that an engine takes, and those that it is tuned for."""

    least: Shapes
    usual: Shapes
    most: Shapes


class Built(NamedTuple):
    plan: bytes
    timings: bytes  # the timing cache, which shortens the next build on this GPU


@cache
def logger() -> Any:
    """TensorRT keeps the first logger that it is given, for the life of the process."""
    return trt.Logger(trt.Logger.ERROR)


def started(kind: Any) -> Any:
    """A `Builder` or a `Runtime`."""
    try:
        return kind(logger())
    except TypeError as error:  # all that it says is that a factory gave a null pointer
        raise RuntimeError(
            "CUDA did not start in TensorRT, whose CUDA 13 build needs driver 580 or later. "
            "Update the driver, or install tensorrt-cu12 in place of tensorrt"
        ) from error


def to_tensorrt(model: onnx.ModelProto, profile: Profile, timings: bytes = b"") -> Built:
    register()
    builder = started(trt.Builder)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger())
    if not parser.parse(model.SerializeToString()):
        raise RuntimeError(parser.get_error(0).desc())

    config, shapes = builder.create_builder_config(), builder.create_optimization_profile()
    for name in (network.get_input(place).name for place in range(network.num_inputs)):
        shapes.set_shape(name, *(bound[name] for bound in profile))
    if config.add_optimization_profile(shapes) < 0:
        raise RuntimeError("the builder refused the range of shapes")
    # Without this, a small batch may need as much memory as the largest.
    config.set_preview_feature(trt.PreviewFeature.RUNTIME_ACTIVATION_RESIZE_10_10, True)
    config.clear_flag(trt.BuilderFlag.TF32)  # which would round float32 products to ten bits
    # A cache that is damaged, or of another driver, is only time lost.
    for stored in timings, b"":
        timing_cache = config.create_timing_cache(stored)
        if timing_cache is not None and config.set_timing_cache(timing_cache, False):
            break

    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise RuntimeError("the builder gave up, for the reason that it logged")
    return Built(bytes(plan), bytes(config.get_timing_cache().serialize()))
