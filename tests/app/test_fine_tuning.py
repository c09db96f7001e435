"""Correcting the shipped model with a patch, without losing what it knew."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import jaccard_score

import pcseg
from pcseg.core.progress import SILENT
from pcseg.core.spill import Spill
from pcseg.model.checkpoint import Checkpoint
from pcseg.model.config import Config
from pcseg.model.finding import find_checkpoint
from pcseg.runtime.gpu.torch_runner import TorchRunner
from pcseg.synthetic import generate_scene
from pcseg.training import sampler
from pcseg.training.classes import extended_classes
from pcseg.training.dataset import cache_scan, survey_scans
from pcseg.training.meanings import settle_meanings
from pcseg.training.retention import retaining_loss
from pcseg.training.transfer import inherit
from scans import write_las, write_ply

QUICK = "batch_cells = 6000\ncrop_cells = 2000\n"
MERGED = np.array([0, 1, 2, 5, 5, 5, *range(6, 256)])


@pytest.fixture(autouse=True)
def _quickly(monkeypatch):
    monkeypatch.setattr("pcseg.training.run.export", lambda *_, **__: None)
    monkeypatch.setattr("pcseg.training.forgetting._DENSITIES", [4])
    monkeypatch.setattr(sampler, "_GENERATED_POOL", 8)


@pytest.fixture
def tuned(tmp_path, village):
    def run(codes, settings="", steps=40, cloud=village):
        patch = write_las(tmp_path / "patch.las", cloud, codes=codes)
        (config := tmp_path / "quick.toml").write_text(QUICK + settings)
        done = pcseg.train(
            patch, tmp_path / "run", start_from="aerial", config=config, max_steps=steps
        )
        checkpoint = Checkpoint.load(done.checkpoint)
        return TorchRunner(checkpoint.network, checkpoint.card)

    return run


@pytest.fixture(scope="module")
def losses_of(shipped):
    """The IoU that a model has lost in other places: of ground, vegetation, building and wire."""
    places = [generate_scene(seed, size=130, density=6, power_line=True) for seed in (30, 32, 39)]
    true = np.concatenate([place.codes for place in places])

    def ious(model):
        said = np.concatenate([predicted(place, model) for place in places])
        return jaccard_score(MERGED[true], MERGED[said], labels=[2, 5, 6, 14], average=None)

    before = ious(shipped)
    return lambda model: before - ious(model)


def predicted(cloud, model):
    return pcseg.predict(replace(cloud, codes=0 * cloud.codes), model=model).codes


def within(cloud, x, y, radius):
    return np.hypot(*(cloud.xyz[:, :2] - [x, y]).T) < radius


def test_a_suburb_with_no_power_line_leaves_the_wires(tuned, village, losses_of, shipped):
    model = tuned(village.codes)
    assert model.card.classes == shipped.card.classes
    assert losses_of(model).max() < 0.02


def test_a_shore_teaches_water_and_leaves_the_buildings(tuned, losses_of):
    x, y = np.random.default_rng(0).uniform(0, 90, (2, 30_000))
    noise = np.random.default_rng(1).normal(0, 0.02, len(x))
    shore = pcseg.Cloud.from_xyz(np.column_stack([x, y, np.maximum(x - 40, 0) * 0.1 + noise]))
    model = tuned(np.where(x < 40, 9, 2), cloud=shore)
    assert losses_of(model)[2] < 0.02
    model.card = model.card.model_copy(update={"after": []})  # they look for a second bank
    assert (predicted(shore, model)[x < 38] == 9).mean() > 0.8


def test_code_1_for_all_but_a_few_points_is_not_learnt(tuned, village, losses_of):
    model = tuned(np.where(within(village, 40, 40, 6), village.codes, 1))
    assert losses_of(model).max() < 0.02
    assert (predicted(village, model)[village.codes == 2] == 2).mean() > 0.95


def test_a_few_objects_of_one_class_are_enough(tuned, village, losses_of, shipped, monkeypatch):
    monkeypatch.setattr(sampler, "_GENERATED_POOL", 32)  # enough hedges to tell from the fences
    cars = (village.codes == 1) & (predicted(village, shipped) != 1)
    model = tuned(cars.astype(np.uint8), "held_out_share = 0", steps=150)
    assert (predicted(village, model)[cars] == 1).mean() > 0.4
    assert losses_of(model).max() < 0.02


def test_a_new_class_is_learnt_from_a_few_of_its_objects(tuned, shipped):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 150, (2, 60_000))
    heaps = np.maximum(4 - 0.7 * np.hypot(x % 30 - 15, y % 30 - 15), 0)
    yard = pcseg.Cloud.from_xyz(np.column_stack([x, y, heaps + rng.normal(0, 0.02, len(x))]))
    model = tuned(64 * ((heaps > 0) & (y < 30)), "held_out_share = 0", cloud=yard)
    assert model.card.codes == [*shipped.card.codes, 64]
    assert jaccard_score(heaps[y > 30] > 0, predicted(yard, model)[y > 30] == 64) > 0.6


def test_listing_the_classes_gives_only_those(tuned, village):
    classes = 'classes = [{name = "ground", codes = [2]}, {name = "rest", codes = [1, 3, 4, 5, 6]}]'
    assert set(predicted(village, tuned(village.codes, classes, steps=3))) <= {1, 2, 7, 18}


def test_strays_are_no_class_and_objects_are(tmp_path, village, shipped):
    def new_codes(codes):
        path = write_las(tmp_path / "a.las", village, codes=codes)
        scans = survey_scans([path], reading := pcseg.ReadOptions(), SILENT)
        classes = extended_classes(shipped.card.classes, scans, Config(), reading)
        return [c.codes[0] for c in classes if c not in shipped.card.classes]

    turns = np.random.default_rng(0).permutation(len(village))
    nearest = np.hypot(*(village.xyz[:, :2] - 45).T).argsort().argsort()
    assert new_codes(np.where(turns < 191, 65, village.codes)) == []
    assert new_codes(np.where(nearest < 191, 65, village.codes)) == []
    assert new_codes(np.where(turns < 1500, 8, village.codes)) == []
    assert new_codes(np.where(nearest < 900, 65, village.codes)) == [65]
    assert new_codes(np.where(nearest < 191, 65, 0)) == [65]


def test_what_code_1_may_be_follows_from_the_rest_of_the_file(tmp_path, village, shipped):
    card, reading = shipped.card, pcseg.ReadOptions()

    def names(codes):
        [scan] = survey_scans(
            [write_las(tmp_path / "a.las", village, codes=codes)], reading, SILENT
        )
        example = cache_scan(
            scan, card, Config(classes=card.classes, retain=True), reading, Spill(), int
        )
        [allowed] = settle_meanings(scan, example, shipped, 9)(np.array([1])).tolist()
        return {c.name for n, c in enumerate(card.classes) if allowed >> n & 1}

    codes, turns = village.codes, np.random.default_rng(0).random(len(village))
    assert not names(codes) & {"ground", "building"}
    assert names(np.where(np.isin(codes, [2, 6]), codes, 1)) & {
        "ground",
        "vegetation",
        "building",
    } == {"vegetation"}
    assert len(names(np.where(turns < 0.01, codes, 1))) == len(card.classes)
    assert len(names(np.where((village.xyz[:, :2] < 24).all(axis=1), 1, codes))) == len(
        card.classes
    )
    assert names(np.where(codes == 6, 1, 0)) == {"other"}


def test_a_config_may_repeat_some_of_the_old_networks_settings_but_change_none():
    base = Checkpoint.load(find_checkpoint("aerial"))
    assert inherit(Config(network={"rises": 8}), base).network == base.card.settings
    with pytest.raises(pcseg.PcsegError, match="need network"):
        inherit(Config(network={"rises": 4}), base)


def test_a_run_ends_with_before_and_after_and_resumes_alone(cli, refused, village):
    write_las(Path("a.laz"), village, codes=village.codes)
    Path("c.toml").write_text(QUICK)
    words = "train", "a.laz", "--config", "c.toml", "--out"
    assert "arch = 'kpconv-lite'" in refused(
        *words, "other", "--from", "aerial", "--arch", "kpconv"
    )
    first = cli(*words, "run", "--from", "aerial", "--max-steps", 2).out
    again = cli("train", "a.laz", "--out", "run", "--resume", "--max-steps", 4).out
    assert "Your held-out labels" in first and "Generated scenes" in first
    before = [[line.split()[:-1] for line in out.splitlines()] for out in (first, again)]
    assert before[0] == before[1] and first != again


def test_labels_of_another_scheme_are_refused(attempt, village):
    labels = np.choose(village.codes, [0, 3, 0, 2, 2, 2, 1]).astype(np.uint8)
    write_ply(Path("a.ply"), village.xyz, label=np.where(village.codes == 6, 2, labels))
    message = attempt("train", "a.ply", "--from", "aerial", "--out", "run").status
    assert "code 2 does not seem to be ground" in message


@given(st.integers(0, 2**16))
def test_nothing_pulls_at_the_starting_model_where_no_label_contradicts_it(seed):
    generator = torch.Generator().manual_seed(seed)
    remembered = torch.randn(30, 4, generator=generator)
    open_or_rehearsed = (torch.rand(30, 1, generator=generator) < 0.5).expand(30, 4)
    logits = (remembered + 3).requires_grad_()
    retaining_loss(logits, remembered, open_or_rehearsed, torch.ones(30)).backward()
    assert logits.grad.abs().max() < 1e-5
    assert retaining_loss(remembered.flip(1), remembered, open_or_rehearsed, torch.ones(30)) > 0.01


def test_full_labels_cost_their_cross_entropy():
    logits, remembered = torch.randn(2, 50, 4, generator=torch.Generator().manual_seed(0))
    flags = torch.nn.functional.one_hot(classes := torch.arange(50) % 4).bool()
    torch.testing.assert_close(
        retaining_loss(logits, remembered, flags, torch.ones(50)),
        torch.nn.functional.cross_entropy(logits, classes),
    )
