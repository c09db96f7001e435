"""Reviewing labelled files and folders as one survey, with no truth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.core.paths import Paths, StrPath, as_paths, make_folder
from pcseg.core.progress import SILENT, Progress, unobserved
from pcseg.core.safe import atomic_write, check_new, check_writable
from pcseg.io import ReadOptions
from pcseg.model.finding import DEFAULT
from pcseg.pictures import PICTURE_POINTS
from pcseg.pictures.page import short_names
from pcseg.prediction.options import Options
from pcseg.products.drafts import drafted
from pcseg.products.frame import Frame
from pcseg.products.geopackage import write_layer
from pcseg.products.inputs import look_at
from pcseg.review.jobs import SHOWN, Finding, Findings, review_group, without_noise
from pcseg.review.overview import draw_overview
from pcseg.review.report import LISTED, review_page
from pcseg.review.result import Place, Review
from pcseg.survey.jobs import Settings, card_of
from pcseg.survey.labelled import find_labelled
from pcseg.survey.planning import groups, in_shared_metres
from pcseg.survey.remarks import tell_once
from pcseg.survey.workers import open_workers


def review_labels(
    inputs: Paths,
    output: StrPath,
    *,
    model: StrPath | None = None,
    backend: str = "auto",
    overwrite: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
    reading: ReadOptions = ReadOptions(),
    progress: Progress = SILENT,
) -> Review:
    """Write places.gpkg and report.html to a folder.

    A bad file is listed in the result, and does not stop the others. If all are bad, it raises.
    """
    given, folder = as_paths(inputs), Path(output)
    sources = [path.absolute() if scheduler else path for path in find_labelled(given)]
    layer, report = folder / "places.gpkg", folder / "report.html"
    options = Options(extras=["confidence"], threads=threads)
    settings = Settings.of(model, backend, options, reading, overwrite)
    card = card_of(settings, progress, remote=bool(scheduler))
    if card.task == "classify":
        raise PcsegError("This model classifies whole clouds. Give --model one that labels points.")
    with open_workers(scheduler, threads, progress) as workers:
        reading = in_shared_metres(sources, reading.for_model(card), workers, progress)
        found = look_at(sources, reading, workers, SILENT)
        make_folder(folder)
        for target in layer, report:
            check_writable(target, overwrite=overwrite)
        sources, temp_dir = list(found.headers), reading.temp_dir or (folder if scheduler else None)
        share = min(PICTURE_POINTS / sum(header.points for header in found.headers.values()), 1)
        with (
            groups(
                sources, sources, card, without_noise, reading, workers, progress, temp_dir
            ) as planned,
            progress.stage("Reviewing", len(sources)) as advance,
        ):
            settings = replace(settings, reading=reading)
            work = partial(review_group, settings, share, unobserved if scheduler else advance)
            findings = Findings()
            for paths, outcome in workers.map(work, {group.paths: group for group in planned}):
                advance(len(paths) if scheduler else 0)
                findings.add(paths, outcome)
    tell_once(findings.notes, len(sources), progress)
    failed = found.failed | {path: str(fault) for path, fault in findings.faults.items()}
    if not findings.counts:
        raise PcsegError(next(iter(failed.values())))
    if (
        not any(counts.keys() - {0, 1} for counts in findings.counts.values())
        and 0 not in card.codes
    ):
        raise PcsegError(f"{sources[0]}: has no classes to review. Label it with `pcseg predict`.")

    frame, name_of, counts = (
        found.frame,
        card.code_names(las=True),
        dict(sorted(findings.counts.items())),
    )
    names = dict(zip(counts, short_names(counts), strict=True))
    places = [
        _place(own, found.headers[own.source].frame, names, name_of) for own in findings.found
    ]
    decimals = max(1, round(np.log10(frame.scale[1])) + 1)
    review = Review(layer, report, places, counts, failed, frame.area_unit[0], decimals)
    marks = [own.suspect.outline.point_on_surface().coords[0] for own in findings.found[:LISTED]]
    overview = draw_overview(Cloud.concatenate(findings.samples), share, marks, name_of)
    subject = f"{', '.join(map(str, given[:3]))}{' and more' if given[3:] else ''}"
    subject += f", beside the model {model or DEFAULT}. CRS: {frame.reference.name or 'none'}."
    close_ups = [own.pictures for own in findings.found[:SHOWN]]
    with drafted(layer, reading.temp_dir, lambda _: check_new(layer, overwrite=overwrite)) as draft:
        write_layer(
            draft, "places", [place.outline for place in places], _columns(places), frame.crs
        )
    with atomic_write(report, lambda _: check_new(report, overwrite=overwrite)) as file:
        file.write(review_page(review, subject, overview, close_ups, name_of))
    return review


def _place(
    finding: Finding, frame: Frame, names: Mapping[Path, str], name_of: Callable[[int], str]
) -> Place:
    outline, reason, score, codes = finding.suspect
    own, said = map(name_of, codes) if codes else ("", "")
    area = outline.area / frame.area_unit[1]
    outline = shapely.transform(outline, frame.to_own)
    x, y = outline.point_on_surface().coords[0]
    return Place(
        outline, x, y, reason, round(score, 4), round(area, 2), own, said, names[finding.source]
    )


def _columns(places: Sequence[Place]) -> dict[str, np.ndarray]:
    types = {
        "reason": object,
        "score": float,
        "area": float,
        "file_class": object,
        "model_class": object,
        "file": object,
        "x": float,
        "y": float,
    }
    return {"rank": np.arange(1, len(places) + 1, dtype=np.int32)} | {
        name: np.array([getattr(place, name) for place in places], kind)
        for name, kind in types.items()
    }
