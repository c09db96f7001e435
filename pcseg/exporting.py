"""From a checkpoint to a model file that is known to give the same logits."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pcseg.card import Card
from pcseg.cloud import Cloud
from pcseg.errors import PcsegError
from pcseg.io import atomic_write, check_writable, open_scan
from pcseg.paths import StrPath
from pcseg.progress import SILENT, Progress
from pcseg.runtime.cpu_runner import CpuRunner
from pcseg.runtime.model_file import ModelFile
from pcseg.runtime.torch_runner import TorchRunner, as_tensors
from pcseg.scene.blocks import Scene
from pcseg.scene.inputs import network_inputs, prepare_object, prepare_tile
from pcseg.scene.synthetic import generate_scene
from pcseg.scene.tiling import tiles
from pcseg.training.checkpoint import FILE_NAME, Checkpoint
from pcseg_exporters.parity import ParityError, check_parity
from pcseg_exporters.to_onnx import to_onnx


@dataclass(frozen=True)
class Export:
    model: Path
    difference: float  # the largest between its logits and PyTorch's


def export(
    source: StrPath,
    output: StrPath | None = None,
    *,
    sample: StrPath | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Export:
    """Export a checkpoint, or the one in a run's folder. Nothing is written on a mismatch."""
    path = Path(source) / FILE_NAME if Path(source).is_dir() else Path(source)
    checkpoint = Checkpoint.load(path)
    card, target = checkpoint.card, Path(output or path.with_name("model.onnx"))
    if target.suffix.lower() != ".onnx":
        raise PcsegError(f"{target} is no name for a model. End it in .onnx.")
    check_writable(target, overwrite=overwrite)
    probe = _first_tiles(_read(Path(sample)) if sample else _generated(2, card), card, count=3)
    with progress.stage("Exporting", 1) as advance:
        example = _first_tiles(_generated(1, card), card, count=2)
        model = ModelFile(to_onnx(checkpoint.network, as_tensors(example)), card)
        expected = TorchRunner(checkpoint.network, card).run(probe)
        try:
            difference = check_parity(expected, CpuRunner(model).run(probe))
        except ParityError as error:
            raise PcsegError(f"The export of {path} does not match PyTorch: {error}.") from error
        with atomic_write(target) as file:
            file.write(model.to_bytes())
        advance(1)
    return Export(target, difference)


def _read(path: Path) -> Cloud:
    with open_scan(path) as scan:
        return scan.read()


def _generated(seed: int, card: Card) -> Cloud:
    cloud = generate_scene(seed, size=80, density=2)
    return replace(cloud, xyz=cloud.xyz * (card.grid_size / 0.5))


def _first_tiles(cloud: Cloud, card: Card, count: int) -> dict[str, np.ndarray]:
    """For a classifier, each tile stands in for an object."""
    scene = Scene(cloud, card.grid_size)
    if not len(scene.counts):
        raise PcsegError("The sample holds no usable point. Give another --sample.")
    boxes = list(tiles(scene, (4 if card.task == "classify" else 6) * scene.block_size))[:count]
    if card.task == "segment":
        return network_inputs([prepare_tile(scene, box, card, margin=0) for box in boxes])
    pieces = [cloud[scene.rows_in(scene.blocks_in(box))] for box in boxes]
    return network_inputs([prepare_object(Scene(piece, card.grid_size), card) for piece in pieces])
