"""Files that a release wrote must keep their meaning. Never regenerate them: add a folder.

Each folder is a card format. Its runs learnt from its `scan.laz` or its `objects`, which come
from pcseg's own scene generator.
"""

import json
import shutil
from pathlib import Path

import laspy
import numpy as np
import onnx
import pytest
import torch

import pcseg
from pcseg.model.card import Card
from pcseg.model.checkpoint import Checkpoint
from pcseg.model.model_file import ModelFile
from pcseg.runtime.gpu.torch_runner import TorchRunner

HERE = Path(__file__).parent
RUNS = sorted(path.parent for path in HERE.glob("*/*/labels.npz"))
each_run = pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}-{run.name}")


def data_of(run):
    return run.parent / ("objects" if run.name == "classifier" else "scan.laz")


def assert_gives_its_labels(run, model, folder):
    stored = np.load(run / "labels.npz")
    if "names" in stored:
        verdicts = pcseg.classify(data_of(run), model=model)
        assert [verdict.name for verdict in verdicts] == list(stored["names"])
        confidence = [verdict.confidence for verdict in verdicts]
    else:
        options, target = pcseg.Options(extras=["confidence"]), folder / "out.laz"
        out = laspy.read(pcseg.predict(data_of(run), target, model=model, options=options).output)
        # Ties fall otherwise on another processor, and the checks after a network may get better.
        leeway = 0.02 * len(out) if pcseg.load_model(model).card.after else 2
        assert (out.classification != stored["codes"]).sum() <= leeway
        confidence = out.confidence[out.classification == stored["codes"]]
        stored = {"confidence": stored["confidence"][out.classification == stored["codes"]]}
    np.testing.assert_allclose(confidence, stored["confidence"], atol=3e-3)


@each_run
def test_a_stored_model_gives_its_labels(run, tmp_path):
    assert_gives_its_labels(run, run / "model.onnx", tmp_path)


@each_run
def test_a_stored_checkpoint_exports_to_those_labels(run, tmp_path):
    exported = pcseg.export(run / "checkpoint.pt", tmp_path / "again.onnx")
    assert_gives_its_labels(run, exported.model, tmp_path)


@each_run
def test_a_stored_run_resumes(run, tmp_path, monkeypatch):
    monkeypatch.setattr("pcseg.training.run.export", lambda *_, **__: None)
    before = Checkpoint.load(run / "checkpoint.pt")
    shutil.copytree(run, tmp_path / "run", copy_function=shutil.copyfile)
    done = pcseg.train(data_of(run), tmp_path / "run", resume=True, max_steps=before.step + 2)
    after = Checkpoint.load(done.checkpoint)
    assert (after.step, after.card) == (before.step + 2, before.card)
    assert after.history[0] == before.history[0]


def test_the_first_stored_run_gives_the_probabilities_that_it_gave():
    stored = dict(np.load((folder := HERE / "1/kpconv-lite") / "scene.npz"))
    expected, run = stored.pop("probabilities"), Checkpoint.load(folder / "checkpoint.pt")
    stored["fields"] = {"intensity": stored.pop("intensity")}
    for model in folder / "model.onnx", TorchRunner(run.network, run.card):
        options = pcseg.Options(extras=["probabilities"])
        fields = pcseg.predict(pcseg.Cloud(**stored), model=model, options=options).fields
        np.testing.assert_allclose(np.stack(list(fields.values())), expected, atol=2e-3)


@each_run
def test_the_checksum_that_engines_hold_is_still_the_models(run):
    stored = {entry.key: entry.value for entry in onnx.load(run / "model.onnx").metadata_props}
    assert ModelFile.read(run / "model.onnx").checksum == stored["pcseg.sha256"]


@pytest.mark.parametrize(
    ("classes", "roles"),
    [
        ({"road": 0, "sidewalk": 1, "building": 2, "car": 7}, "ground ground building other"),
        ({"ground": 2, "road": 11, "water": 9, "noise": 7}, "ground other other noise"),
        ({"class 1": 1, "class 2": 2, "class 7": 7}, "other ground other"),
    ],
)
def test_a_card_of_format_1_gets_roles_and_no_steps(classes, roles):
    old = json.loads(ModelFile.read(HERE / "1/bands/model.onnx").stored_card)
    old["classes"] = [{"name": name, "codes": [code]} for name, code in classes.items()]
    card = Card.model_validate(old)
    assert [point_class.role for point_class in card.classes] == roles.split()
    assert (card.format_version, card.before, card.after) == (2, [], [])


@pytest.mark.parametrize(
    "news", [{"format_version": 3}, {"colour": "red"}, {"features": ["x"]}, {"after": ["x"]}]
)
def test_a_card_from_a_later_release_says_to_upgrade(tmp_path, news):
    model = ModelFile.read(HERE / "1/bands/model.onnx")
    card = json.dumps(model.card.model_dump() | news)
    (tmp_path / "new.onnx").write_bytes(ModelFile(model.graph, None, card).to_bytes())
    state = torch.load(HERE / "1/bands/checkpoint.pt")
    torch.save(state | {"card": card}, tmp_path / "new.pt")
    for read, name in (ModelFile.read, "new.onnx"), (Checkpoint.load, "new.pt"):
        with pytest.raises(pcseg.PcsegError, match="Upgrade pcseg"):
            read(tmp_path / name)
