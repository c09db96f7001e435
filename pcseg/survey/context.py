"""Preparing every file's context: where each lies, which adjoin, and their rims."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pcseg.card import Card
from pcseg.cloud import Cloud
from pcseg.io import ReadOptions, Scan, open_scan
from pcseg.io.census import Census
from pcseg.prediction.loading import View
from pcseg.progress import Progress
from pcseg.safe import writing
from pcseg.survey.neighbours import Footprint, find_neighbours
from pcseg.survey.rims import Reach, Rim, read_context, write_rim
from pcseg.survey.workers import Workers, successes


@dataclass(frozen=True)
class Context:
    rims: list[Rim]
    bounds: np.ndarray

    def clouds(self, card: Card) -> Iterator[Cloud]:
        return read_context(self.rims, self.bounds, card)


NO_CONTEXT = Context([], np.zeros(4))


@contextmanager
def contexts(
    sources: Collection[Path],
    wanted: Collection[Path],
    card: Card,
    view_of: Callable[[Scan, Card], View],
    reading: ReadOptions,
    workers: Workers,
    progress: Progress,
    folder: Path | None,
) -> Iterator[Mapping[Path, Context]]:
    """The context of each wanted file that has some. All the workers must see `folder`.

    A file that cannot be read is no context. Its own labelling will say what is wrong with it.
    """
    if len(sources) < 2 or not wanted:
        yield {}
        return
    placed = workers.map(partial(_footprint, reading), {path: path for path in sources})
    found = successes(placed, "Placing", len(sources), progress)
    footprints = {path: footprint for path in sources if (footprint := found.get(path))}
    neighbours = find_neighbours(footprints, *Reach.of(card))
    bounds = {path: footprint.bounds for path, footprint in footprints.items()}
    with writing(folder or Path("The temporary folder")):
        temporary = TemporaryDirectory(prefix=".pcseg-", dir=folder, ignore_cleanup_errors=True)
    with temporary as name:
        wanted, jobs = set(wanted), {}
        for number, (path, others) in enumerate(neighbours.items()):
            if served := [bounds[other] for other in others if other in wanted]:
                rim = Rim(Path(name, str(number)).absolute(), bounds[path])
                jobs[path] = path, rim, np.array(served)
        written = workers.map(partial(_write_rim, card, view_of, reading), jobs)
        rims = successes(written, "Joining", len(jobs), progress)
        yield {
            path: Context([rims[other] for other in others if other in rims], bounds[path])
            for path, others in neighbours.items()
        }


def _footprint(reading: ReadOptions, path: Path, threads: int | None) -> Footprint | None:
    with open_scan(path, reading) as scan:
        frame = scan.frame()
        # Without a CRS, bounds decide what is one scene, so those of a stale header will not do.
        bounds = scan.stated_bounds() if frame else None
        if bounds is None:
            bounds = Census.of(scan, 0, threads).bounds[:, :2].ravel()
    return Footprint(frame, bounds) if np.isfinite(bounds).all() else None


def _write_rim(
    card: Card,
    view_of: Callable[[Scan, Card], View],
    reading: ReadOptions,
    job: tuple[Path, Rim, np.ndarray],
    threads: int | None,
) -> Rim:
    path, rim, neighbours = job
    with open_scan(path, reading) as scan:
        write_rim(scan, rim, neighbours, card, view_of(scan, card), threads)
    return rim
