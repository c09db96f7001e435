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
from pcseg.products.ledger import Ledger
from pcseg.products.order import PRODUCTS, Order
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
    overwrite: bool = False,
    threads: int | None = None,
    scheduler: str | None = None,
    reading: ReadOptions = ReadOptions(),
    progress: Progress = SILENT,
) -> Products:
    """Write rasters and footprints to a folder. `resolution` is in the scans' own units.

    A bad file is listed in the result, and does not stop the others. If all are bad, it raises.
    """
    scans, folder = find_labelled(as_paths(inputs)), Path(output)
    if scheduler:
        scans, folder = {path.absolute(): at for path, at in scans.items()}, folder.absolute()
    products = list(dict.fromkeys([make] if isinstance(make, str) else make))
    order = Order(folder, products, resolution and float(resolution), reading, overwrite)
    targets = order.targets(scans)
    with open_workers(scheduler, threads, progress) as workers:
        order = replace(order, reading=in_shared_metres(scans, reading, workers, progress))
        found = look_at(scans, order.reading, workers, progress)
        order.check_resolution(found.frame)
        make_folder(folder)
        layout = place(found.headers, REACH, order.reading, workers, progress)
        ledger = Ledger(order, targets, found, layout.neighbours)
        temp_dir = reading.temp_dir or (folder if scheduler else None)
        cut = partial(write_rim, order.reading)
        with groups_within(layout, cut, ledger.pending, workers, progress, temp_dir) as groups:
            jobs = [ledger.job(group) for group in groups]
            _run(jobs, order, ledger, workers, bool(scheduler), progress)
    outputs = ledger.write_wholes()
    made = [source for source in ledger.pending if source not in ledger.failed]
    units = found.frame.reference.xy.name
    return Products(outputs, ledger.resolution, units, made, ledger.skipped, ledger.failed)


def _run(
    jobs: list[Job],
    order: Order,
    ledger: Ledger,
    workers: Workers,
    remote: bool,
    progress: Progress,
) -> None:
    """The largest group goes first, alone, if its density is to set the resolution."""
    jobs = sorted(jobs, key=lambda job: -sum(header.points for header in job.headers.values()))
    with progress.stage("Making", len(ledger.pending)) as advance:
        work = partial(make_group, order, unobserved if remote else advance)
        while jobs:
            count = 1 if ledger.lacks_resolution else len(jobs)
            batch = {j.group.paths: replace(j, resolution=ledger.resolution) for j in jobs[:count]}
            del jobs[:count]
            for paths, outcome in workers.map(work, batch):
                wanted = batch[paths].targets
                advance(len(wanted) if remote else 0)
                if isinstance(outcome, CannotWrite):
                    raise outcome
                if isinstance(outcome, PcsegError):
                    outcome = Outcome(None, [], dict.fromkeys(wanted, outcome))
                ledger.resolution = ledger.resolution or outcome.resolution
                ledger.failed |= {s: str(outcome.faults[s]) for s in wanted if s in outcome.faults}
                tell_once(outcome.notes, len(ledger.pending), progress)
