"""The classes to learn, where the user lists none."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pcseg.core import asprs
from pcseg.core.errors import PcsegError
from pcseg.model.card import MOST_CLASSES, PointClass
from pcseg.model.class_map import ClassMap, SurveySettings
from pcseg.training.dataset import LabelledScan

_NO_LABELS = {asprs.NEVER_CLASSIFIED, *asprs.NOISE, asprs.OVERLAP}  # in LAS
_FEWEST_POINTS = 10  # of a code, unless the scans are tiny; fewer are slips


def find_classes(
    scans: Sequence[LabelledScan], class_map: ClassMap, known: Sequence[PointClass]
) -> list[PointClass]:
    """The `known` classes that occur, and one for each other code that is a label."""
    las = any(scan.asprs for scan in scans)
    counts, named = Counter[int](), set[str]()
    for scan in scans:
        mapped = (
            class_map.labels
            | class_map.surveys.get(class_map.survey_of(scan.path), SurveySettings()).labels
        )
        ignored = {*mapped, *(_NO_LABELS if scan.asprs else ())}
        counts.update({code: n for code, n in scan.census.codes.items() if code not in ignored})
        named.update(*(mapped.get(code, ()) for code in scan.census.codes))
    fewest = min(_FEWEST_POINTS, counts.total() / 1000)
    codes = {code for code in counts if code >= 0 and counts[code] >= fewest}
    codes -= _NO_LABELS if las else set()
    codes |= {code for code in range(256) if asprs.name_of(code, asprs=las) in named}

    classes = list(_inherited(known if las else [], codes))
    codes -= {code for point_class in classes for code in point_class.codes}
    classes += [PointClass(name=asprs.name_of(c, asprs=las), codes=[c]) for c in sorted(codes)]
    if not 2 <= (count := sum(c.role != "noise" for c in classes)) < MOST_CLASSES:
        besides = f", besides codes {', '.join(map(str, sorted(_NO_LABELS)))}" if las else ""
        raise PcsegError(
            f"Training needs 2 to {MOST_CLASSES - 1} classes, and the labels hold {count}"
            f"{besides}. Give classified scans, or list the classes in --config."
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


def _inherited(known: Sequence[PointClass], codes: set[int]) -> Iterator[PointClass]:
    """A band of height that does not occur joins the one below it."""
    for point_class in known:
        present = [code for code in point_class.codes if code in codes]
        floors = dict(zip(point_class.codes[1:], point_class.height_limits, strict=False))
        limits = [floors[code] for code in present[1:] if floors]
        if point_class.role == "noise":
            yield point_class
        elif present and (asprs.GROUND in codes or not limits):
            yield point_class.model_copy(update={"codes": present, "height_limits": limits})
