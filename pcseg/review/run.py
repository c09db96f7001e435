"""Reviewing labelled files and folders as one survey, with no truth."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.core.paths import Paths, StrPath, as_paths, make_folder
from pcseg.core.progress import SILENT, Progress, unobserved
from pcseg.core.safe import atomic_write, check_new, check_writable
from pcseg.io import ReadOptions
from pcseg.model.finding import DEFAULT
from pcseg.pictures import PICTURE_POINTS
from pcseg.prediction.options import Options
from pcseg.products.drafts import drafted
from pcseg.products.inputs import look_at
from pcseg.review.jobs import SHOWN, Findings, review_group, without_noise
from pcseg.review.layer import places_of, write_places
from pcseg.review.overview import draw_overview
from pcseg.review.report import LISTED, review_page
from pcseg.review.result import Review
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
    sources = [path.absolute() if scheduler else path for path in find_labelled(given, progress)]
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

    frame, name_of = found.frame, card.code_names(las=True)
    counts, places = dict(sorted(findings.counts.items())), places_of(findings, found, name_of)
    decimals = max(1, round(np.log10(frame.scale[1])) + 1)
    review = Review(layer, report, places, counts, failed, frame.area_unit[0], decimals)
    subject = f"{', '.join(map(str, given[:3]))}{' and more' if given[3:] else ''}"
    subject += f", beside the model {model or DEFAULT}. CRS: {frame.reference.name or 'none'}."
    marks = [own.suspect.outline.point_on_surface().coords[0] for own in findings.found[:LISTED]]
    overview = draw_overview(Cloud.concatenate(findings.samples), share, marks, name_of)
    close_ups = [own.pictures for own in findings.found[:SHOWN]]
    page = review_page(review, subject, overview, close_ups, name_of)
    with drafted(layer, reading.temp_dir, lambda _: check_new(layer, overwrite=overwrite)) as draft:
        write_places(draft, places, frame.crs)
    with atomic_write(report, lambda _: check_new(report, overwrite=overwrite)) as file:
        file.write(page)
    return review
