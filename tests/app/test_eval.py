import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import pcseg
from pcseg.evaluation.metrics import Scores, confusion_matrix
from scans import codes_in, write_las, write_ply


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_scores_match_scikit_learn(pairs):
    truth, predicted = np.array(pairs).T
    scores = Scores(list("abcd"), confusion_matrix(truth, predicted, 4))
    expected = metrics.precision_recall_fscore_support(
        truth, predicted, labels=range(4), zero_division=np.nan, average=None
    )
    np.testing.assert_allclose(
        [scores.precision, scores.recall, scores.f1, scores.support], expected
    )
    assert scores.miou == pytest.approx(metrics.jaccard_score(truth, predicted, average="macro"))
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth, predicted))


def test_predicted_files_are_scored_on_the_codes_present(cli, village):
    guesses = np.where(np.arange(len(village)) % 5, village.codes, 65)
    for name, output, rows in (
        ("a.las", "a.las", np.s_[:999]),
        ("b.laz", "b.classified.laz", np.s_[999:]),
    ):
        write_las(Path("truth", name), village[rows], codes=village.codes[rows])
        write_las(Path("pred", output), village[rows], codes=guesses[rows])
    cli("eval", "truth", "--pred", "pred", "--json", "scores.json")
    scores = json.loads(Path("scores.json").read_text())
    assert scores["confusion"] == metrics.confusion_matrix(village.codes, guesses).tolist()
    assert scores["miou"] == pytest.approx(
        metrics.jaccard_score(village.codes, guesses, average="macro")
    )
    assert scores["accuracy"] == pytest.approx((village.codes == guesses).mean())


def test_every_way_to_hand_over_a_prediction_scores_the_same(cli, village):
    write_las(Path("truth/a.las"), village, codes=village.codes)
    write_las(Path("scans/a.las"), village)
    cli("predict", "scans")
    cli("predict", "truth", "-o", "truth/out", "--write-to", "guess")
    expected = cli("eval", "truth", "--pred", "scans/a.classified.las").out
    assert "mIoU 100" not in expected
    assert cli("eval", "truth", "--pred", "scans").out == expected
    assert cli("eval", "truth", "--pred", "truth/out", "--pred-field", "guess").out == expected


@pytest.mark.parametrize(
    ("rows", "named"),
    [
        ("oak/1.ply,oak", "0 rows"),
        ("oak/1.ply,oak\npine/1.ply,", "no class"),
        ("oak/1.ply,oak\npine/1.ply,oak\npine/1.ply,pine", "2 rows"),
    ],
)
def test_a_table_needs_one_class_for_each_cloud(cli, refused, village, rows, named):
    for name in "oak", "pine":
        write_ply(Path("trees", name, "1.ply"), village.xyz[:9])
    Path("good.csv").write_text("\ufeffFile, Class\nC:\\oak\\1.ply,oak\n\npine/1.ply, oak", "utf-8")
    assert "accuracy 50.0" in cli("eval", "trees", "--pred", "good.csv").out
    Path("bad.csv").write_text(f"file,class\n{rows}")
    assert named in refused("eval", "trees", "--pred", "bad.csv")
    write_ply(Path("trees/loose.ply"), village.xyz[:9])
    assert "loose.ply lies beside" in refused("eval", "trees", "--pred", "good.csv")


def test_a_model_sees_nothing_of_the_truth(tmp_path, village, shipped):
    codes = np.where(np.arange(len(village)) % 2, village.codes, 7)
    codes[::50] = 10
    truth = write_las(tmp_path / "truth.las", village, codes=codes, withheld=codes == 6)
    blind = codes_in(pcseg.predict(write_las(tmp_path / "a.las", village), model=shipped).output)
    classes = np.full(19, -1)
    classes[[1, 2, 3, 4, 5, 6, 7, 18, 9, 14, 15, 17]] = 0, 1, 2, 2, 2, 3, 4, 4, 5, 6, 7, 8
    expected = metrics.confusion_matrix(classes[codes], classes[blind], labels=range(9))
    scores = pcseg.evaluate(truth, model=shipped)
    np.testing.assert_array_equal(scores.confusion, expected)
    assert scores.unscored == (codes == 10).sum()


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("truth.las --pred fewer.las", "99 points"),
        ("truth.las --pred reversed.las", "another order"),
        ("truth.las --pred .", "no prediction"),
        ("truth.las --pred missing.las", "missing.las"),
        ("truth.las fewer.las --pred reversed.las", "2 files"),
        ("truth.las --pred truth.las --model model.onnx", "not both"),
        ("truth.las --json nowhere/scores.json", "nowhere"),
        ("truth.las --json fewer.las", "fewer.las"),
        ("bare.ply", "no labels"),
    ],
)
def test_a_mistake_gets_one_message(refused, village, words, named):
    for name, rows in {
        "truth": np.s_[:100],
        "fewer": np.s_[:99],
        "reversed": np.s_[99::-1],
    }.items():
        write_las(Path(f"{name}.las"), village[rows], codes=2)
    write_ply(Path("bare.ply"), village.xyz)
    assert named in refused("eval", *words.split())


def test_the_shipped_model_on_a_real_village(data, shipped):
    scores = pcseg.evaluate(data / "validation/fr_village", model=shipped)
    assert dict(zip(scores.names, scores.iou, strict=True))["building"] > 0.75
    assert scores.accuracy > 0.8


def test_a_prediction_in_a_field_is_not_mistaken_for_the_truth(cli, village):
    truth = write_las(Path("truth/a.las"), village, codes=village.codes)
    cli("predict", "truth", "-o", "out", "--write-to", "guess")
    assert "--pred-field" in cli("eval", truth, "--pred", "out").err
    apart, together = (pcseg.evaluate(t, pred="out", pred_field="guess") for t in (truth, "out"))
    assert apart.accuracy == together.accuracy < 1


def test_slips_in_a_class_map_are_named(cli, refused, village):
    truth = write_las(Path("tiles/a.las"), village[:99], codes=2)
    words = "eval", truth, "--pred", truth, "--class-map", "map.toml"
    classes = 'classes = [{name = "ground", codes = [2]}]\n'
    Path("map.toml").write_text(classes + "label = {1 = []}")
    assert "'labels' for 'label'" in refused(*words)
    Path("map.toml").write_text(classes + "seed = 1\nsurveys.tilez.labels = {1 = []}")
    assert "'tilez'" in cli(*words).err


def test_codes_that_the_prediction_kept_are_not_scored(cli, village):
    codes = np.where(
        np.arange(len(village)) % 9, village.codes, np.resize([7, 9, 17, 64], len(village))
    )
    cli("predict", truth := write_las(Path("a.las"), village, codes=codes))
    assert "Codes 7, 9, 17, 64 are not" in cli("eval", truth, "--pred", "a.classified.las").err
    scores = pcseg.evaluate(truth, pred="a.classified.las")
    assert scores.unscored == (codes != village.codes).sum() and np.nanmax(scores.iou) < 1


def test_the_headline_counts_bands_as_one_class_and_passes_over_rare_ones():
    confusion = np.array([[600, 0, 0, 0], [0, 0, 150, 0], [47, 0, 200, 0], [0, 0, 3, 0]])
    scores = Scores(["ground", "low vegetation", "high vegetation", "wire"], confusion)
    expected = {"right": 0.95, "ground IoU": 600 / 647, "vegetation IoU": 350 / 400}
    assert scores.headline == pytest.approx(expected)


@pytest.mark.parametrize(
    ("code", "class_map"), [(9, ""), (7, '[[classes]]\nname = "g"\ncodes = [2]')]
)
def test_a_class_whose_truth_is_not_scored_has_no_iou(tmp_path, village, code, class_map):
    true, said = np.repeat([2, 2, code], [90, 10, 20]), np.repeat([2, code, code], [90, 10, 20])
    truth, pred = (
        write_las(tmp_path / n, village[:120], codes=c)
        for n, c in (("a.las", true), ("b.las", said))
    )
    (path := tmp_path / "map.toml").write_text(class_map)
    scores = pcseg.evaluate(truth, pred=pred, class_map=path if class_map else None)
    assert (scores.miou, scores.accuracy, scores.unscored) == (0.9, 0.9, 20)
