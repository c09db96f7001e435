import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import pcseg
from pcseg.core.progress import SILENT
from pcseg.core.spill import Spill
from pcseg.io import ReadOptions
from pcseg.model.checkpoint import Checkpoint
from pcseg.model.config import Config
from pcseg.runtime.gpu.torch_runner import TorchRunner
from pcseg.scene.inputs import network_inputs, prepare_tile
from pcseg.scene.scene import Scene
from pcseg.scene.tiling import tiles
from pcseg.synthetic import generate_scene
from pcseg.training import run as training
from pcseg.training.batches import Dataset
from pcseg.training.dataset import cache_scan, survey_scans
from pcseg.training.drawing import from_workers
from pcseg.training.held_out import hold_out
from pcseg.training.losses import disagreement, set_losses
from pcseg.training.processes import Processes
from pcseg.training.sampler import Sampler
from scans import codes_in, write_las, write_ply

SMALL = """
batch_cells = 3000
crop_cells = 800
network = { widths = [16, 24, 32], encoder_blocks = [1, 1, 1], decoder_blocks = [0, 0] }
"""
WITH_GAPS = np.array([0, 0, 2, 65, 65, 65, 6])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("train")
    for seed in 33, 34, 36:
        cloud = generate_scene(seed, size=90, density=2)
        write_las(folder / f"tiles/{seed}.laz", cloud, codes=WITH_GAPS[cloud.codes])
    (folder / "small.toml").write_text(SMALL)
    return folder


@pytest.fixture(scope="module")
def trained(folder):
    return pcseg.train(
        folder / "tiles", folder / "run", config=folder / "small.toml", max_steps=120
    )


def test_a_trained_model_writes_the_codes_that_it_learnt(cli, trained, village):
    assert trained.scores.miou > 0.6
    cli("predict", write_las(Path("scan.las"), village), "--model", trained.model.parent)
    codes = codes_in("scan.classified.las")
    assert set(codes) - {7} == {2, 6, 65}
    assert (codes == WITH_GAPS[village.codes]).mean() > 0.8


def test_a_code_that_the_format_cannot_hold_is_refused(refused, trained, village):
    scan = write_las(Path("scan.las"), village, point_format=3)
    assert "65" in refused("predict", scan, "--model", trained.model)


def test_the_model_file_is_folded_and_says_nothing_of_this_machine(trained):
    kinds = {node.op_type for node in onnx.load(trained.model).graph.node}
    assert {"BallQuery", "KPConv"} <= kinds
    assert "BatchNormalization" not in kinds
    assert b".py" not in trained.model.read_bytes()


@pytest.mark.parametrize(("size", "density"), [(20, 0.01), (80, 1), (80, 4)])
def test_the_model_matches_pytorch_at_other_point_counts(trained, size, density):
    checkpoint = Checkpoint.load(trained.checkpoint)
    scene = Scene(generate_scene(5, size=size, density=density), checkpoint.card.grid_size)
    inputs = network_inputs([prepare_tile(scene, box, checkpoint.card, 0) for box in tiles(scene)])
    expected = TorchRunner(checkpoint.network, checkpoint.card).run(inputs)
    np.testing.assert_allclose(pcseg.load_model(trained.model).run(inputs), expected, atol=1e-3)


def test_export_writes_nothing_on_a_mismatch(attempt, trained, monkeypatch):
    monkeypatch.setattr("pcseg.exporting.run.to_onnx", lambda *_: onnx.load(trained.model))
    checkpoint = Checkpoint.load(trained.checkpoint)
    checkpoint.network.head.classify.bias.data += 0.1
    checkpoint.save(Path("other.pt"))
    assert "does not match" in attempt("export", "other.pt").status
    assert not Path("model.onnx").exists()


def test_a_run_that_is_stopped_and_resumed_ends_with_the_same_weights(cli, folder, monkeypatch):
    monkeypatch.setattr(training, "export", lambda *_, **__: None)
    monkeypatch.setattr("pcseg.training.fitting._SAVE_SECONDS", 0)
    words = "train", folder / "tiles", "--threads", 1, "--out"
    start = "--config", folder / "small.toml", "--max-steps", 8
    cli(*words, "whole", *start)
    save = Checkpoint.save

    def save_and_copy(run, path):
        save(run, path)
        if run.step == 3 and path.parent.name == "first":
            shutil.copytree(path.parent, "stopped", copy_function=shutil.copyfile)

    monkeypatch.setattr(Checkpoint, "save", save_and_copy)
    cli(*words, "first", *start)
    cli(*words, "stopped", "--resume")
    whole, resumed = (Checkpoint.load(Path(name, "checkpoint.pt")) for name in ("whole", "stopped"))
    assert resumed.step == 8
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict())
    cli(*words, "stopped", "--resume", "--max-steps", 10)
    assert Checkpoint.load(Path("stopped/checkpoint.pt")).step == 10


def example_of(path, trained):
    run = Checkpoint.load(trained.checkpoint)
    [scan] = survey_scans([path], ReadOptions(), SILENT)
    return run, cache_scan(scan, run.card, run.config, ReadOptions(), Spill(), print)


def test_held_out_areas_teach_nothing(trained, village, tmp_path):
    _, example = example_of(write_las(tmp_path / "a.las", village, codes=2), trained)
    hold_out([example], 0.5, seed=0)
    held = np.zeros(len(village), bool)
    for box in example.held_out:
        corners = np.reshape(box, (2, 2)) * example.store.block_size + 0.005
        held |= ((village.xyz[:, :2] > corners[0]) & (village.xyz[:, :2] < corners[1])).all(axis=1)
    assert 0.2 < held.mean() < 0.8
    run, marked = example_of(write_las(tmp_path / "b.las", village, codes=2 + 4 * held), trained)
    marked.held_out = example.held_out
    sampler = Sampler([marked], run.card, run.config)
    assert not any(sampler.batch(step).allowed[:, 1].any() for step in range(5))


def test_a_stray_does_not_get_the_only_real_area_held_out(trained, village, tmp_path):
    plot = village[(village.xyz[:, :2] < 22).all(axis=1)]
    plot.xyz[0] -= 500
    _, example = example_of(write_las(tmp_path / "plot.las", plot, codes=2), trained)
    for seed in range(4):
        hold_out([example], 0.1, seed)
        assert example.held_out == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")
def test_workers_draw_the_batches_that_one_process_would(folder, trained):
    run, example = example_of(folder / "tiles/36.laz", trained)
    sampler = Sampler([example], run.card, run.config)
    drawn = from_workers(Dataset(sampler.batch, None), iter(range(5, 10)), 2, Processes())
    for step, batch in zip(range(5, 10), drawn, strict=True):
        np.testing.assert_equal(vars(batch), vars(sampler.batch(step)))


def test_twins_are_the_same_points_on_another_grid(folder, trained):
    run, example = example_of(folder / "tiles/36.laz", trained)
    sampler = Sampler([example], run.card, run.config.overridden(twins_from=1))
    assert not sampler.batch(0).twinned
    batch = sampler.batch(1)
    first, second = np.split(batch.inputs["point_features"], 2)
    np.testing.assert_array_equal(*np.split(batch.allowed, 2))
    assert np.corrcoef(first[:, 7], second[:, 7])[0, 1] > 0.9  # height above the terrain
    assert not np.allclose(first[:, :3], second[:, :3])  # offset in the cell


def test_disagreement_is_the_mean_of_both_divergences():
    logits = torch.randn(2, 50, 4, generator=torch.Generator().manual_seed(0))
    first, second = (torch.distributions.Categorical(logits=view) for view in logits)
    divergence = torch.distributions.kl_divergence
    expected = (divergence(first, second) + divergence(second, first)).mean() / 2
    torch.testing.assert_close(disagreement(*logits), expected)


def test_the_loss_is_cross_entropy_over_the_allowed_classes():
    logits = torch.randn(50, 4, generator=torch.Generator().manual_seed(0))
    classes = torch.arange(50) % 4
    single = torch.nn.functional.one_hot(classes).bool()
    torch.testing.assert_close(
        set_losses(logits, single).mean(), torch.nn.functional.cross_entropy(logits, classes)
    )
    torch.testing.assert_close(
        set_losses(logits, ~single).mean(), -(1 - logits.softmax(1)[single]).log().mean()
    )


def test_ply_labels_start_at_zero_and_seven_is_no_noise(cli, folder, village):
    labels = np.where(village.codes == 2, 0, 7).astype(np.uint8)
    scan = write_ply(Path("scan.ply"), village.xyz, label=labels)
    options = "--config", folder / "small.toml", "--max-steps", 30
    assert f"class 7 {(labels == 7).sum():,}" in cli("train", scan, "--out", "run", *options).err
    cli(
        "predict",
        write_ply(Path("sevens.ply"), village.xyz, label=labels * 0 + 7),
        "--model",
        "run",
    )
    cli("eval", scan, "--pred", "sevens.classified.ply", "--json", "scores.json")
    assert json.loads(Path("scores.json").read_text())["miou"] > 0.7
    assert pcseg.predict(np.array([[1, 2, 3], [np.nan] * 3]), model="run").codes[1] == 255


def test_heights_are_above_the_class_whose_role_is_ground(cli, refused, village):
    labels = np.choose(village.codes, [0, 3, 0, 3, 3, 3, 2]).astype(np.uint8)
    scan = write_ply(Path("scan.ply"), village.xyz, label=labels)
    classes = '{name = "tarmac", codes = [0], role = "ground"}, {name = "building", codes = [2]}'
    Path("c.toml").write_text(f'{SMALL}\nclasses = [{classes}, {{name = "rest", codes = [3]}}]')
    cli("train", scan, "--out", "run", "--config", "c.toml", "--max-steps", 60)
    options = pcseg.Options(extras=["height_above_ground"])
    heights = pcseg.predict(village.xyz, model="run", options=options).fields["height_above_ground"]
    assert np.median(abs(heights[labels == 0])) < 0.1 and np.median(heights[labels == 2]) > 3


@pytest.mark.parametrize(
    ("words", "config", "named"),
    [
        ("missing --out new", "", "missing"),
        ("tiles --out run", "", "--resume"),
        ("tiles --out new --resume", "", "does not exist"),
        ("tiles --out run --resume", "seed = 4", "only its budget"),
        ("tiles --out run --resume --units ft", SMALL, "other points"),
        ("tiles --out run --resume --val tiles/36.laz", SMALL, "other points"),
        ("tiles --out config.toml/new", "", "config.toml"),
        ("tiles --out new --val tiles", "", "--val"),
        ("tiles --out new --arch resnet", "", "kpconv-lite"),
        ("tiles --out new --max-minutes -1", "", "max_minutes"),
        ("tiles --out new", "grid = 1", "grid"),
        ("tiles --out new", "grid_size = ", "TOML"),
        ("tiles --out new", "network = { widths = [8] }", "encoder_blocks"),
        ("tiles --out new", "labels = { 9 = ['water'] }", "water"),
        ("tiles --out new", "[surveys.elsewhere]", "elsewhere"),
        ("tiles --out new", "fields = ['red']", "red"),
        ("tiles --out new --from nowhere", "", "nowhere"),
        ("blank.las --out new", "", "classified"),
    ],
)
def test_a_mistake_gets_one_message(refused, folder, trained, village, words, config, named):
    for name in "tiles", "run":
        shutil.copytree(folder / name, name, copy_function=shutil.copyfile)
    write_las(Path("blank.las"), village)
    Path("config.toml").write_text(config)
    assert named in refused("train", *words.split(), "--config", "config.toml")


def test_a_damaged_checkpoint_is_refused(refused, trained):
    whole = trained.checkpoint.read_bytes()
    weights = Checkpoint.load(trained.checkpoint).network.head.classify.weight.detach()
    flipped = whole.replace(weights.numpy().tobytes(), (-weights).numpy().tobytes())
    for content in b"", whole[:5000], flipped, trained.model.read_bytes():
        Path("bad.pt").write_bytes(content)
        assert "bad.pt is damaged" in refused("export", "bad.pt")


@pytest.mark.parametrize(
    "recipe", sorted(Path(__file__).parents[2].glob("recipes/*.toml")), ids=lambda p: p.name
)
def test_the_recipes_are_valid(recipe):
    assert len(Config.read(recipe).classes) >= 2
