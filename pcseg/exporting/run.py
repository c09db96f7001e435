"""From a checkpoint to a model file and an engine that are known to give the same logits."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.core.paths import StrPath
from pcseg.core.progress import SILENT, Progress
from pcseg.core.safe import atomic_write, check_writable
from pcseg.exporting.engine import build_engine, check_engine_writable
from pcseg.io import open_scan
from pcseg.model.checkpoint import Checkpoint
from pcseg.model.finding import MODEL_NAME, find_checkpoint, find_model, is_shipped
from pcseg.model.model_file import ModelFile
from pcseg.runtime.cpu_runner import CpuRunner
from pcseg.runtime.gpu.torch_runner import TorchRunner, as_tensors
from pcseg.runtime.probe import Inputs, probe
from pcseg_exporters.parity import ParityError, check_parity
from pcseg_exporters.to_onnx import to_onnx


@dataclass(frozen=True)
class Export:
    model: Path
    written: bool  # or it was there already
    difference: float | None = None  # the largest between its logits and the checkpoint's
    engine: Path | None = None
    engine_difference: float | None = None  # from the CPU's logits


def export(
    source: StrPath | None = None,
    output: StrPath | None = None,
    *,
    trt: bool = False,
    fp16: bool = False,
    sample: StrPath | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Export:
    """Export a run's folder, a checkpoint, an ONNX file or, by default, the shipped model.

    `trt` also builds a TensorRT engine. Nothing is written that fails its check.
    """
    if fp16 and not trt:
        raise PcsegError("--fp16 is the precision of an engine. Add --trt, or leave it out.")
    path = _source(source)
    ready = path.suffix.lower() == ".onnx"
    loaded = ModelFile.read(path) if ready else Checkpoint.load(path)
    beside = path if ready else path.with_name(MODEL_NAME)
    target = Path(output or (MODEL_NAME if is_shipped(path) and not trt else beside))
    if target.suffix.lower() != ".onnx":
        raise PcsegError(f"{target} is no name for a model. End it in .onnx.")
    if trt:
        check_engine_writable(target, overwrite=overwrite)
    cloud = _read(Path(sample)) if sample else None
    if isinstance(loaded, ModelFile):
        result = _copy(loaded, target, overwrite)
    else:
        result = _convert(loaded, path, target, cloud, overwrite, progress)
    if not trt:
        return result
    engine, difference = build_engine(target, cloud, fp16=fp16, progress=progress)
    return replace(result, engine=engine, engine_difference=difference)


def _source(source: StrPath | None) -> Path:
    """A run is exported from its checkpoint, if it has one."""
    model, checkpoint = find_model(source), find_checkpoint(source)
    is_run = model.parent == Path(source or model)
    return checkpoint if is_run and (checkpoint.exists() or not model.exists()) else model


def _copy(model: ModelFile, target: Path, overwrite: bool) -> Export:
    with suppress(PcsegError):
        if ModelFile.read(target).checksum == model.checksum:
            return Export(target, written=False)
    check_writable(target, overwrite=overwrite)
    _write(model, target)
    return Export(target, written=True)


def _convert(
    run: Checkpoint,
    path: Path,
    target: Path,
    sample: Cloud | None,
    overwrite: bool,
    progress: Progress,
) -> Export:
    def difference(model: ModelFile, inputs: Inputs) -> float:
        expected = TorchRunner(run.network, run.card).run(inputs)
        return check_parity(expected, CpuRunner(model).run(inputs))

    # Training leaves its export beside the checkpoint, and that need not be refused.
    with suppress(PcsegError, ParityError):
        if not overwrite and (existing := ModelFile.read(target)).card == run.card:
            return Export(target, False, difference(existing, probe(run.card, sample)))
    check_writable(target, overwrite=overwrite)
    inputs = probe(run.card, sample)
    with progress.stage("Exporting", 1) as advance:
        example = as_tensors(probe(run.card, seed=1, count=2))
        model = ModelFile(to_onnx(run.network, example), run.card)
        try:
            result = Export(target, True, difference(model, inputs))
        except ParityError as error:
            raise PcsegError(f"The export of {path} does not match PyTorch: {error}.") from error
        _write(model, target)
        advance(1)
    return result


def _read(path: Path) -> Cloud:
    with open_scan(path) as scan:
        return scan.read()


def _write(model: ModelFile, target: Path) -> None:
    with atomic_write(target) as file:
        file.write(model.to_bytes())
