"""The classes to learn, where the user lists none."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from pcseg.core import asprs
from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.io import ReadOptions, open_labelled
from pcseg.model.card import MOST_CLASSES, PointClass
from pcseg.model.class_map import ClassMap
from pcseg.scene.grouping import group, hashed, lattice
from pcseg.training.dataset import LabelledScan

_NO_LABELS = {asprs.NEVER_CLASSIFIED, *asprs.NOISE, asprs.OVERLAP}  # in LAS
_FEWEST_POINTS = 10  # of a code, unless the scans are tiny; fewer are slips
# A code is a new class if this many of its points lie in objects, or this share of all the labels.
_NEW_CLASS_POINTS = 300
_NEW_CLASS_SHARE = 0.1
_OBJECT_SIDE = 1  # metres


def find_classes(scans: Sequence[LabelledScan], class_map: ClassMap) -> list[PointClass]:
    """One for each code that is a label."""
    las, (counts, named) = any(scan.asprs for scan in scans), _labels(scans, class_map)
    fewest = min(_FEWEST_POINTS, counts.total() / 1000)
    classes = _classes_of({code for code in counts if counts[code] >= fewest} | named, las=las)
    if not 2 <= (count := len(classes)) < MOST_CLASSES:
        besides = f", besides codes {', '.join(map(str, sorted(_NO_LABELS)))}" if las else ""
        raise PcsegError(
            f"Training needs 2 to {MOST_CLASSES - 1} classes, and the labels hold {count}"
            f"{besides}. Give classified scans, or list the classes in --config."
        )
    return classes


def extended_classes(
    known: Sequence[PointClass],
    scans: Sequence[LabelledScan],
    class_map: ClassMap,
    reading: ReadOptions,
) -> list[PointClass]:
    """All the `known` classes, and one for each new code that marks objects and not strays."""
    las, (counts, named) = any(scan.asprs for scan in scans), _labels(scans, class_map)
    unlabelled = {asprs.NEVER_CLASSIFIED, *([asprs.UNCLASSIFIED] if las else [])}
    old = {code for point_class in known for code in point_class.codes}
    new, together = set(counts) - old - unlabelled, Counter[int]()
    for scan in scans:
        together += (
            _in_objects(scan, own, reading) if (own := new & {*scan.census.codes}) else Counter()
        )
    labelled = sum(count for code, count in counts.items() if code not in unlabelled)
    fewest = np.clip(_NEW_CLASS_SHARE * labelled, _FEWEST_POINTS, _NEW_CLASS_POINTS)
    added = _classes_of({code for code in new if together[code] >= fewest} | named - old, las=las)
    names = {point_class.name for point_class in known}
    if len(classes := [*known, *(c for c in added if c.name not in names)]) > MOST_CLASSES:
        raise PcsegError(
            f"The labels would give the model over {MOST_CLASSES} classes. Check --label-field."
        )
    return classes


def with_roles(classes: Sequence[PointClass], *, las: bool) -> list[PointClass]:
    classes = [point_class.with_role(las=las) for point_class in classes]
    banded = [c.name for c in classes if c.height_limits and c.role != "noise"]
    if banded and not any(c.role == "ground" for c in classes):
        raise PcsegError(
            f"The height_limits of {banded[0]!r} are above the ground. "
            'Give a class role = "ground".'
        )
    return classes


def _labels(scans: Sequence[LabelledScan], class_map: ClassMap) -> tuple[Counter[int], set[int]]:
    """The points of each code that may be a class, and the codes that the class map names."""
    las = any(scan.asprs for scan in scans)
    counts, names = Counter[int](), set[str]()
    for scan in scans:
        mapped = class_map.labels_of(class_map.survey_of(scan.path))
        ignored = {*mapped, *(_NO_LABELS if las else ())}
        counts.update({c: n for c, n in scan.census.codes.items() if c >= 0 and c not in ignored})
        names.update(*(mapped.get(code, ()) for code in scan.census.codes))
    return counts, {code for code in range(256) if asprs.name_of(code, asprs=las) in names}


def _classes_of(codes: set[int], *, las: bool) -> list[PointClass]:
    return [PointClass(name=asprs.name_of(c, asprs=las), codes=[c]) for c in sorted(codes)]


def _in_objects(scan: LabelledScan, codes: set[int], reading: ReadOptions) -> Counter[int]:
    """How many points of each code have a few of their own close by, and outnumber the rest."""
    side = max(_OBJECT_SIDE, 4 / max(scan.measures.density, 1e-3) ** 0.5)

    def count(cloud: Cloud) -> Counter[int]:
        cloud = cloud[np.isfinite(cloud.xyz).all(axis=1)]
        _, cubes = group(hashed(lattice(cloud.xyz, side)), len(cloud))
        sizes, found = np.bincount(cubes), Counter[int]()
        for code in codes:
            own = np.bincount(cubes, cloud.codes == code)
            found[code] = int(own[(own >= 3) & (2 * own > sizes)].sum())
        return found

    with open_labelled(scan.path, reading) as opened:
        return sum(opened.map_parts(count), Counter[int]())
