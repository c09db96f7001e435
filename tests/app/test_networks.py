"""Every network through the command line, and its model file in three runtimes."""

import csv
import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import pcseg
from pcseg.model.checkpoint import Checkpoint
from pcseg.runtime.gpu.torch_runner import TorchRunner
from pcseg.scene.inputs import network_inputs, prepare_object, prepare_tile
from pcseg.scene.scene import Scene
from pcseg.scene.tiling import tiles
from pcseg_models import ARCHITECTURES, CLASSIFIERS
from scans import codes_in, write_las, write_ply

NARROW = {
    "kpconv-lite": "widths = [16, 16]\nencoder_blocks = [1, 1]\ndecoder_blocks = [0]",
    **dict.fromkeys(["kpconv", "kpconv-deform"], "width = 8\ndepth = 2"),
    **{f"pointnet2-{kind}": "width = 0.25\ndepth = 2" for kind in ("ssg", "msg", "mrg")},
}


def train(cli, data, architecture, task, steps):
    settings = NARROW[architecture]
    Path("config.toml").write_text(f"batch_cells = 3000\ncrop_cells = 800\n[network]\n{settings}")
    options = "--task", task, "--arch", architecture, "--config", "config.toml"
    cli("train", data, "--out", "run", "--max-steps", steps, *options)
    return Checkpoint.load(Path("run/checkpoint.pt"))


def assert_runtimes_agree(checkpoint, batches):
    kinds = {node.op_type for node in onnx.load("run/model.onnx").graph.node}
    assert "BallQuery" in kinds
    assert kinds & {"KPConv", "FarthestPointSample"}
    assert "BatchNormalization" not in kinds
    ours = pcseg.load_model("run")
    stock = onnxruntime.InferenceSession("run/model.onnx", providers=["CPUExecutionProvider"])
    for inputs in map(network_inputs, batches):
        expected = TorchRunner(checkpoint.network, checkpoint.card).run(inputs)
        np.testing.assert_allclose(ours.run(inputs), expected, atol=1e-3)
        feed = {tensor.name: inputs[tensor.name] for tensor in stock.get_inputs()}
        np.testing.assert_allclose(stock.run(None, feed)[0], expected, atol=1e-3)


def scores(cli, *words):
    cli("eval", *words, "--json", "scores.json")
    return json.loads(Path("scores.json").read_text())


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_segmentation(cli, village, architecture):
    codes = np.array([0, 1, 2, 5, 5, 5, 6])[village.codes]
    checkpoint = train(
        cli, write_las(Path("scan.las"), village, codes=codes), architecture, "segment", 45
    )
    cli("predict", "scan.las", "--model", "run")
    accuracy = (codes_in("scan.classified.las") == codes).mean()
    assert accuracy > 0.65
    assert scores(cli, "scan.las", "--model", "run")["accuracy"] == pytest.approx(accuracy)
    scenes = (Scene(cloud, checkpoint.card.grid_size) for cloud in (village[::4], village[:1]))
    many, one = ([prepare_tile(s, box, checkpoint.card, 0) for box in tiles(s, 32)] for s in scenes)
    assert_runtimes_agree(checkpoint, [many[:1], many[1:5], one])


def shape(name, rng):
    """A round crown, or a pole."""
    xyz = rng.normal(size=(rng.integers(200, 500), 3))
    xyz *= ([3, 3, 3] if name == "ball" else [0.5, 0.5, 5]) / np.linalg.norm(xyz, axis=1)[:, None]
    return xyz + rng.uniform(0, 1e6, 3)


@pytest.mark.parametrize("architecture", CLASSIFIERS)
def test_classification(cli, refused, architecture):
    rng = np.random.default_rng(0)
    for folder, count in ("known", 8), ("unseen", 3):
        for name in "ball", "=pole":
            for number in range(count):
                write_ply(Path(folder, name, f"{number}.ply"), shape(name, rng))
    checkpoint = train(cli, "known", architecture, "classify", 25)
    cli("predict", "unseen", "--model", "run")
    rows = list(csv.DictReader(Path("classified.csv").read_text().splitlines()))
    assert [row["class"] for row in rows] == ["'=pole"] * 3 + ["ball"] * 3
    assert Path(rows[-1]["file"]) == Path("unseen/ball/2.ply")
    assert all(0.5 <= float(row["confidence"]) <= 1 for row in rows)
    for way in ("--pred", "classified.csv"), ("--model", "run"):
        assert scores(cli, "unseen", *way)["confusion"] == [[3, 0], [0, 3]]
    assert "--overwrite" in refused("predict", "unseen", "--model", "run")
    assert ".csv" in refused("predict", "unseen", "--model", "run", "-o", "out.las")
    card = checkpoint.card
    clouds = [pcseg.Cloud.from_xyz(shape("ball", rng)[:count]) for count in (150, 1, 77)]
    objects = [prepare_object(Scene(cloud, card.grid_size), card) for cloud in clouds]
    assert_runtimes_agree(checkpoint, [objects[:1], objects[1:2], objects])
