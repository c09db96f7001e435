"""Making the products of labelled files and folders, as one survey."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pcseg.core.errors import CannotWrite, PcsegError
from pcseg.core.paths import Paths, StrPath, as_paths, make_folder
from pcseg.core.progress import SILENT, Progress, unobserved
from pcseg.io import ReadOptions
from pcseg.products.inputs import look_at
from pcseg.products.jobs import Job, Outcome, make_group
from pcseg.products.plan import Plan
from pcseg.products.request import PRODUCTS, Request
from pcseg.products.scenes import REACH, write_rim
from pcseg.survey.labelled import find_labelled
from pcseg.survey.planning import groups_within, in_shared_metres, place
from pcseg.survey.remarks import tell_once
from pcseg.survey.workers import Workers, open_workers


@dataclass(frozen=True)
class Products:
    outputs: dict[str, Path]  # the VRT of each raster, and the GeoPackage of the buildings
    resolution: float | None  # of the rasters
    units: str  # of that
    made: list[Path]  # inputs
    skipped: list[Path]  # finished by an earlier run
    failed: dict[Path, str]  # with the cause


def make_products(
    inputs: Paths,
    output: StrPath,
    *,
    make: Collection[str] = PRODUCTS,
    resolution: float | None = None,
    ignore: Collection[int] | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
    reading: ReadOptions = ReadOptions(),
    progress: Progress = SILENT,
) -> Products:
    """Write rasters and footprints to a folder. `resolution` is in the scans' own units.

    Points with the codes of `ignore` are left out: by default noise, and codes from 64.
    A bad file is listed in the result, and does not stop the others. If all are bad, it raises.
    """
    scans, folder = find_labelled(as_paths(inputs), progress), Path(output)
    if scheduler:
        scans, folder = {path.absolute(): at for path, at in scans.items()}, folder.absolute()
    products = list(dict.fromkeys([make] if isinstance(make, str) else make))
    codes = None if ignore is None else tuple(sorted(map(int, ignore)))
    request = Request(folder, products, resolution and float(resolution), reading, overwrite, codes)
    targets = request.targets(scans)
    with open_workers(scheduler, threads, progress) as workers:
        request = replace(request, reading=in_shared_metres(scans, reading, workers, progress))
        found = look_at(scans, request.reading, workers, progress)
        request.check_resolution(found.frame)
        make_folder(folder)
        layout = place(found.headers, REACH, request.reading, workers, progress)
        plan = Plan(request, targets, found, layout.neighbours)
        tell_once(plan.notes, 0, progress)
        temp_dir = reading.temp_dir or (folder if scheduler else None)
        cut = partial(write_rim, request)
        with groups_within(layout, cut, plan.pending, workers, progress, temp_dir) as groups:
            jobs = [plan.job(group) for group in groups]
            _run(jobs, request, plan, workers, bool(scheduler), progress)
    outputs = plan.write_wholes()
    made = [source for source in plan.pending if source not in plan.failed]
    units = found.frame.reference.xy.name
    return Products(outputs, plan.resolution, units, made, plan.skipped, plan.failed)


def _run(
    jobs: list[Job],
    request: Request,
    plan: Plan,
    workers: Workers,
    remote: bool,
    progress: Progress,
) -> None:
    """The largest group goes first, alone, if its density is to set the resolution."""
    jobs = sorted(jobs, key=lambda job: -sum(header.points for header in job.headers.values()))
    with progress.stage("Making", len(plan.pending)) as advance:
        work = partial(make_group, request, unobserved if remote else advance)
        while jobs:
            count = 1 if plan.lacks_resolution else len(jobs)
            batch = {j.group.paths: replace(j, resolution=plan.resolution) for j in jobs[:count]}
            del jobs[:count]
            for paths, outcome in workers.map(work, batch):
                wanted = batch[paths].targets
                advance(len(wanted) if remote else 0)
                if isinstance(outcome, CannotWrite):
                    raise outcome
                if isinstance(outcome, PcsegError):
                    outcome = Outcome(None, [], dict.fromkeys(wanted, outcome))
                plan.resolution = plan.resolution or outcome.resolution
                plan.failed |= {s: str(outcome.faults[s]) for s in wanted if s in outcome.faults}
                tell_once(outcome.notes, len(plan.pending), progress)
