"""A file's truth beside its prediction, in parts: from another file, or from a model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.core.parallel import map_ahead
from pcseg.core.progress import Progress
from pcseg.io import Scan
from pcseg.model.card import Card
from pcseg.prediction.labelling import Labelling
from pcseg.prediction.reading import View
from pcseg.scene.part import Part

# In a comparison, a cloud's codes are the truth and this field is the prediction.
PREDICTED = "predicted"

_TRUTH = "\0truth"  # no file's field has this name
_TOLERANCE = 0.02  # metres: another tool may have saved the points at another scale


def with_file(truth: Scan, predicted: Scan, progress: Progress) -> Iterator[Cloud]:
    def refuse(fault: str) -> PcsegError:
        return PcsegError(
            f"{predicted.path} is no prediction of {truth.path}: {fault}. Check --pred and --units."
        )

    if truth.count != predicted.count:
        raise refuse(f"it has {predicted.count:,} points, not {truth.count:,}")
    for note in truth.notes:
        progress.note(f"{truth.path}: {note}")
    answers = predicted.parts()
    spare = next(answers)
    with progress.stage("Reading", truth.count) as advance:
        for cloud in truth.parts(advance):
            while len(spare) < len(cloud):  # two formats come in parts of different sizes
                spare = Cloud.concatenate([spare, next(answers)])
            answer, spare = spare[: len(cloud)], spare[len(cloud) :]
            if not _same_places(cloud.xyz, answer.xyz):
                raise refuse("its points are elsewhere, in another order or in other units")
            yield replace(cloud, fields={**answer.fields, PREDICTED: answer.codes})


def with_model(
    truth: Scan, parts: Iterable[Part], labelling: Labelling, threads: int | None
) -> Iterator[Cloud]:
    """The parts are of a `blind_view`."""

    def reveal(stored: Part) -> Cloud:
        cloud, labels, _ = labelling.of(stored, las=truth.asprs)
        scored = ~labels.kept
        return replace(cloud, codes=cloud.fields[_TRUTH], fields={PREDICTED: labels.codes})[scored]

    return map_ahead(reveal, parts, threads)


def blind_view(scan: Scan, card: Card) -> View:
    """Noise codes and withheld flags are part of the truth, too."""

    def view(cloud: Cloud) -> tuple[Cloud, None]:
        fields = {**cloud.fields, _TRUTH: cloud.codes}
        return replace(cloud, codes=np.zeros_like(cloud.codes), fields=fields), None

    return view


def _same_places(xyz: np.ndarray, other: np.ndarray) -> bool:
    return np.array_equal(xyz, other) or np.allclose(xyz, other, 0, _TOLERANCE, equal_nan=True)
