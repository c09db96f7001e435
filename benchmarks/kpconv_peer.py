"""Time the paper-sized `kpconv` beside Open3D-ML's KPFCNN, on part of a real scan.

    pip install "open3d-cpu[ml]==0.20.0" tensorboard
    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python -m benchmarks.kpconv_peer SCAN

Both have the paper's layers, random weights and the same grid. Times are CPU seconds over all
threads, from points in memory, so they include subsampling and the neighbour searches.
"""

import argparse
import contextlib
import io
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import open3d.ml.torch as ml3d
import torch

from benchmarks.samples import central_points
from pcseg.core.cloud import Cloud
from pcseg.model.card import Card, PointClass
from pcseg.model.checkpoint import build_network
from pcseg.model.model_file import ModelFile
from pcseg.prediction.logits import map_logits
from pcseg.runtime.cpu_runner import CpuRunner
from pcseg.runtime.gpu.torch_runner import as_tensors
from pcseg.scene.blocks import Box
from pcseg.scene.inputs import network_inputs, prepare_tile
from pcseg.scene.scene import Scene
from pcseg.scene.screening import store_cloud
from pcseg.scene.tiling import tiles
from pcseg_exporters.to_onnx import to_onnx

CLASSES, SPHERE_METRES, MARGIN_CELLS, STEP_POINTS = 5, 15.0, 32, 30_000


class CountingRunner(CpuRunner):
    cells = 0

    def run(self, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        self.cells += len(inputs["points0"])
        return super().run(inputs)


def our_card(grid_size: float) -> Card:
    classes = [PointClass(name=str(code), codes=[code]) for code in range(CLASSES)]
    return Card(
        architecture="kpconv", classes=classes, features=["heights"], grid_size=grid_size,
        levels=5, margin=MARGIN_CELLS * grid_size, tile_points=200_000,
    )  # fmt: skip


def their_network(grid_size: float, radius: float) -> Any:
    blocks = ["simple", "resnetb", *["resnetb_strided", "resnetb"] * 4]
    return ml3d.models.KPFCNN(
        architecture=[*blocks, *["nearest_upsample", "unary"] * 4], reduce_fc=True, l_relu=0.2,
        KP_extent=1.0, lbl_values=list(range(CLASSES)), num_classes=CLASSES, ignored_label_inds=[],
        first_subsampling_dl=grid_size, in_radius=radius, batch_limit=100_000,
        augment_scale_min=1.0, augment_scale_max=1.0,
    )  # fmt: skip


def their_data(points: np.ndarray) -> dict[str, Any]:
    return {"point": points, "feat": None, "label": np.zeros(len(points), np.int32)}


def whole(points: np.ndarray, card: Card, copies: int = 1) -> dict[str, torch.Tensor]:
    scene = Scene(Cloud.from_xyz(points), card.grid_size)
    tile = prepare_tile(scene, Box.around(scene.positions), card, margin=0)
    return as_tensors(network_inputs([tile] * copies))


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def race_prediction(points: np.ndarray, card: Card) -> None:
    example = whole(points[:5000], card, copies=2)
    runner = CountingRunner(ModelFile(to_onnx(build_network(card), example), card))

    def predict() -> list[np.ndarray]:
        store, runner.cells = store_cloud(Cloud.from_xyz(points), card.grid_size), 0
        boxes = tiles(store, None, card.tile_points)
        return list(
            map_logits(lambda answer: answer.logits.argmax(axis=1), store, boxes, runner, 1)
        )

    predict()  # loads the kernels
    ours, cells = seconds(predict), len(whole(points, card)["points0"])
    peer, fed = their_network(card.grid_size, SPHERE_METRES), []
    peer.register_forward_hook(lambda _, __, logits: fed.append(len(logits)))
    pipeline = ml3d.pipelines.SemanticSegmentation(peer, device="cpu", batch_size=1)
    with contextlib.redirect_stderr(io.StringIO()):  # its progress bar
        theirs = seconds(lambda: pipeline.run_inference(their_data(points)))
    print(
        f"Prediction, {len(points):,} points in {cells:,} cells: {theirs / ours:.1f} times as fast"
    )
    for name, taken, visits in ("Open3D-ML", theirs, sum(fed)), ("pcseg", ours, runner.cells):
        print(
            f"  {name}: {len(points) / taken:,.0f} points/s, {visits / cells:.2f} visits per point"
        )


def race_training(points: np.ndarray, card: Card) -> None:
    """One batch that holds all the points, with the same loss and optimiser for both."""
    network, peer = build_network(card), their_network(card.grid_size, radius=np.inf)
    peer.trans_point_sampler = lambda pc, **_: (pc, np.arange(len(pc)), pc[:1])
    split = {"split": "train"}
    cells, batcher = (
        peer.preprocess(their_data(points), split),
        ml3d.dataloaders.ConcatBatcher("cpu"),
    )

    def their_batch() -> Any:
        return batcher.collate_fn([{"data": peer.transform(cells, split), "attr": split}])["data"]

    def best_step(model: torch.nn.Module, batch: Callable[[], Any]) -> float:
        optimiser = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.98)

        def step() -> None:
            optimiser.zero_grad()
            logits = model(batch())
            torch.nn.functional.cross_entropy(
                logits, torch.arange(len(logits)) % CLASSES
            ).backward()
            optimiser.step()

        return min(seconds(step) for _ in range(3))

    ours, theirs = best_step(network, lambda: whole(points, card)), best_step(peer, their_batch)
    print(f"Training step, {len(cells['point']):,} cells: {theirs / ours:.1f} times as fast")
    for name, taken, model in ("Open3D-ML", theirs, peer), ("pcseg", ours, network):
        weights = sum(weight.numel() for weight in model.parameters())
        print(f"  {name}: {taken:.2f} s, {weights / 1e6:.2f}M weights")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    parser.add_argument("--grid-size", type=float, default=0.25)
    parser.add_argument("--points", type=int, default=100_000, help="how many to predict")
    given = parser.parse_args()
    scan, card = given.scan.resolve(), our_card(given.grid_size)
    # The peer writes its kernel points and its logs into the working directory.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        race_training(central_points(scan, STEP_POINTS), card)
        race_prediction(central_points(scan, given.points), card)


if __name__ == "__main__":
    main()
