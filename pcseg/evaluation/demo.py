"""A first result with no data of one's own."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pcseg.core.errors import PcsegError
from pcseg.core.paths import make_folder
from pcseg.core.progress import Progress
from pcseg.evaluation.metrics import Scores
from pcseg.evaluation.scoring import evaluate
from pcseg.io import write_cloud
from pcseg.prediction.files import predict
from pcseg.prediction.options import Options
from pcseg.prediction.writing import preview_of
from pcseg.runtime.loading import load_model
from pcseg.synthetic import generate_scene

_SEED = 34  # training draws its scenes from seed 1000 up


@dataclass(frozen=True)
class Demo:
    scan: Path
    truth: Path
    prediction: Path
    preview: Path
    scores: Scores


def run_demo(folder: Path, overwrite: bool, progress: Progress) -> Demo:
    """Generate a village, wipe its labels, predict them and score the prediction."""
    paths = [folder / f"village{kind}.laz" for kind in ("", ".truth", ".classified")]
    if not overwrite and (
        existing := [path for path in (*paths, preview_of(paths[2])) if path.exists()]
    ):
        raise PcsegError(
            f"{existing[0]} already exists. Pass --overwrite, or choose another --out."
        )
    scan, truth, prediction = paths
    make_folder(folder)
    cloud, runner = generate_scene(_SEED, power_line=True), load_model()
    write_cloud(truth, cloud)
    write_cloud(scan, replace(cloud, codes=np.zeros_like(cloud.codes)))
    options = Options(preview=True)
    predict(scan, prediction, model=runner, overwrite=True, options=options, progress=progress)
    return Demo(scan, truth, prediction, preview_of(prediction), evaluate(truth, model=runner))
