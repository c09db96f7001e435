"""What fine-tuning gains, and what it forgets. A run in the work folder is not trained again."""

from collections.abc import Iterator
from pathlib import Path

import laspy
import numpy as np

import pcseg
from benchmarks.accuracy import CODES, survey_scores
from benchmarks.timing import header, row

_PATCH_STEPS = 400  # about two minutes
_SQUARE = 7  # metres


def _survey(data: Path, name: str) -> laspy.LasData:
    return laspy.read(next((data / "validation" / name).glob("*.laz")))


def _tuned(scan: laspy.LasData, run: Path, **budget: int) -> Path:
    if not (run / "model.onnx").exists():
        run.mkdir(exist_ok=True)
        scan.write(patch := run / "patch.laz")
        resume = (run / "checkpoint.pt").exists()
        pcseg.train(patch, run, start_from="aerial", resume=resume, **budget)
    return run


def _with_codes(scan: laspy.LasData, codes: np.ndarray) -> laspy.LasData:
    scan = laspy.convert(scan, point_format_id=6)
    scan.classification = codes
    return scan


def _in_squares(scan: laspy.LasData, share: float) -> np.ndarray:
    """This share of the points, in squares picked by chance."""
    squares = np.unique(scan.xyz[:, :2] // _SQUARE, axis=0, return_inverse=True)[1].ravel()
    turns = np.random.default_rng(0).permutation(squares.max() + 1)[squares]
    return turns < np.quantile(turns, share)


def gains(data: Path, work: Path) -> None:
    """Learnt from the west half of Seville, and scored on the east half."""
    scan = _survey(data, "es_seville")
    west = scan[is_west := np.array(scan.x) < np.median(scan.x)]
    scan[~is_west].write(work / "east.laz")
    few = _with_codes(west, np.where(_in_squares(west, 0.02), west.classification, 0))
    models = {
        "Shipped": None,
        "Ten minutes, the whole west half labelled": _tuned(west, work / "half", max_minutes=10),
        "400 steps, 1% of the survey labelled": _tuned(few, work / "few", max_steps=_PATCH_STEPS),
    }
    names = "ground", "vegetation", "building"
    header("Model", *map(str.capitalize, names), "Accuracy")
    for title, model in models.items():
        scores = pcseg.evaluate(work / "east.laz", model=model)
        ious = [scores.iou[scores.names.index(name)] for name in names]
        row(title, *(f"{100 * value:.1f}" for value in (*ious, scores.accuracy)))


def patches(data: Path) -> Iterator[tuple[str, str, laspy.LasData]]:
    """Each patch's title, and the survey that it is cut from."""
    town = _survey(data, "fr_town_thinned")
    yield "A suburb with no power line", "fr_town_thinned", town[town.x < town.x.min() + 400]

    farm = _survey(data, "de_nrw")
    shore = farm[(farm.y < farm.y.min() + 250) & (farm.x > farm.x.min() + 60)]
    codes = np.where(np.isin(shore.classification, [2, 9]), shore.classification, 1)
    yield "A shore", "de_nrw", _with_codes(shore, codes)

    city = _survey(data, "es_seville")
    codes = np.where(_in_squares(city, 0.01), city.classification, 1)
    yield "A few points labelled, the rest code 1", "es_seville", _with_codes(city, codes)

    hill = _survey(data, "fr_st_barth")
    missed = (hill.classification == 6) & (pcseg.predict(hill.xyz).codes != 6)
    yield "Only the missed points of buildings", "fr_st_barth", _with_codes(hill, 6 * missed)

    village = _survey(data, "fr_village")
    codes = np.array(village.classification)
    codes[np.random.default_rng(0).choice(len(codes), 191, replace=False)] = 65
    yield "A village with 191 strays of code 65", "fr_village", _with_codes(village, codes)


def forgetting(data: Path, work: Path) -> None:
    """The change in each class's mean IoU over the validation surveys that a patch is not from."""
    header("Patch", *map(str.capitalize, CODES))
    before = dict(survey_scores(data, pcseg.load_model()))
    for number, (title, source, scan) in enumerate(patches(data)):
        model = pcseg.load_model(_tuned(scan, work / f"patch-{number}", max_steps=_PATCH_STEPS))
        after = {name: own for name, own in survey_scores(data, model) if name != source}
        changes = (
            [own[name] - before[survey][name] for survey, own in after.items() if name in own]
            for name in CODES
        )
        row(title, *(f"{np.mean(values):+.1f}" if values else "" for values in changes))
