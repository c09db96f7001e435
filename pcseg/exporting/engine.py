"""From a model file to an engine for this GPU, which is kept only if it agrees with the CPU."""

import re
from pathlib import Path

from pcseg.core.cloud import Cloud
from pcseg.core.paths import make_folder
from pcseg.core.progress import Progress
from pcseg.core.safe import atomic_write, check_writable
from pcseg.model.model_file import ModelFile
from pcseg.runtime import explained
from pcseg.runtime.backends import start_engine
from pcseg.runtime.gpu.budget import BatchLimits
from pcseg.runtime.gpu.engine_file import EngineFile, cache_folder, engine_of, label_of, platform
from pcseg.runtime.gpu.torch_runner import current_gpu
from pcseg.runtime.probe import probe
from pcseg.runtime.requirements import require_tensorrt
from pcseg.scene.tiling import BATCH_TILES
from pcseg_exporters.half import with_half_layers
from pcseg_exporters.sizes import batch_shapes


def check_engine_writable(model: Path, *, overwrite: bool) -> None:
    engine = engine_of(model)
    if engine.parent == cache_folder():
        make_folder(engine.parent)
    for path in engine, label_of(engine):
        check_writable(path, overwrite=overwrite)


def build_engine(
    path: Path, sample: Cloud | None, *, fp16: bool, progress: Progress
) -> tuple[Path, float]:
    """The engine's file, and the largest difference of its logits from the CPU's."""
    require_tensorrt(f"{path} is ready, but its engine")
    model = ModelFile.read(path)
    inputs = probe(model.card, sample)
    fix = f"See `pcseg doctor`, or {'leave out --fp16' if fp16 else 'predict with --backend cuda'}."
    with progress.stage("Building", 1) as advance:
        with explained(f"TensorRT made no usable engine of {path}", fix):
            engine = _build(model, fp16)
            difference = start_engine(engine).difference(model, inputs)
        engine.write(engine_of(path))
        advance(1)
    return engine_of(path), difference


def _build(model: ModelFile, fp16: bool) -> EngineFile:
    from pcseg_exporters.to_tensorrt import Profile, to_tensorrt

    limits, graph = BatchLimits.of(model), model.graph.graph
    # The builder needs room for the largest batch, and no batch is less than a tile.
    fitting = max(limits.budget(current_gpu()) or 0, 2 * model.card.tile_points)
    most = min(limits.most_points, fitting)
    profile = Profile(
        batch_shapes(graph, points=1, clouds=1),
        batch_shapes(graph, min(most, model.card.tile_points), clouds=2),
        batch_shapes(graph, most, BATCH_TILES),
    )
    make_folder(cache_folder())
    cache = cache_folder() / (re.sub(r"\W+", "-", platform()) + ".timings")
    chosen = with_half_layers(model.graph) if fp16 else model.graph
    plan, timings = to_tensorrt(chosen, profile, cache.read_bytes() if cache.exists() else b"")
    with atomic_write(cache) as file:
        file.write(timings)
    return EngineFile.built(plan, model, limits.model_copy(update={"most_points": most}), fp16=fp16)
