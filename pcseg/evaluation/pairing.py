"""Matching each file of truth with its prediction."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pcseg.cloud import Cloud
from pcseg.errors import PcsegError
from pcseg.io import default_output, output_name

_TOLERANCE = 0.02  # metres: another tool may have saved the points at another scale


def pair_with_predictions(found: Mapping[Path, Path], pred: Path) -> list[tuple[Path, Path]]:
    """In a folder, a prediction has the name that `pcseg predict` would give it."""
    if not pred.is_dir():
        if len(found) > 1:
            raise PcsegError(
                f"The truth is {len(found)} files, but {pred} is no folder of as many."
            )
        return [(path, pred) for path in found]
    pairs = []
    for path, below in found.items():
        # The marked name first: beside it, the plain one is the unlabelled input.
        names = pred / below / default_output(path).name, pred / below / output_name(path)
        matches = [name for name in names if name.exists() and not name.samefile(path)]
        if not matches:
            raise PcsegError(f"{pred} holds no prediction for {path}. Run `pcseg predict` on it.")
        pairs.append((path, matches[0]))
    return pairs


def check_same_points(path: Path, truth: Cloud, predicted_path: Path, predicted: Cloud) -> None:
    if len(truth) != len(predicted):
        fault = f"it has {len(predicted):,} points, not {len(truth):,}"
    elif not np.allclose(truth.xyz, predicted.xyz, rtol=0, atol=_TOLERANCE, equal_nan=True):
        fault = "its points are elsewhere, in another order or in other units"
    else:
        return
    raise PcsegError(
        f"{predicted_path} is no prediction of {path}: {fault}. Check --pred and --units."
    )
