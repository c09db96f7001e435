"""Preparing every file's context: where each lies, which adjoin, and their rims."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pcseg.card import Card
from pcseg.cloud import Cloud, joined_bounds
from pcseg.io import ReadOptions, Scan, open_scan
from pcseg.prediction.loading import View
from pcseg.progress import Progress
from pcseg.safe import writing
from pcseg.survey.levels import step_between
from pcseg.survey.neighbours import Footprint, find_neighbours
from pcseg.survey.rims import Reach, Rim, read_context, write_rim
from pcseg.survey.workers import Workers, successes


@dataclass(frozen=True)
class Context:
    own: Rim | None = None
    rims: Sequence[Rim] = ()

    def clouds(self, card: Card, progress: Progress) -> Iterable[Cloud]:
        if not (own := self.own):
            return ()
        level = []
        for rim in self.rims:
            readers = partial(own.lowest, card), partial(rim.lowest, card)
            if step := step_between(*readers, np.stack([own.bounds, rim.bounds])):
                progress.note(
                    f"{own.source}: labelled without {rim.source}, which lies {abs(step):.2f} m "
                    f"{'higher' if step > 0 else 'lower'}, as another epoch or datum would"
                )
            else:
                level.append(rim)
        return read_context(level, own.bounds, card)


NO_CONTEXT = Context()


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
    alone = sum(not (own.frame or neighbours[path]) for path, own in footprints.items())
    if alone > 1:
        progress.note(
            f"{alone:,} files with no CRS overlap or lie apart, so each is labelled alone. "
            "If they are tiles of one scene, --crs joins them."
        )
    bounds = {path: footprint.bounds for path, footprint in footprints.items()}
    with writing(folder or Path("The temporary folder")):
        temporary = TemporaryDirectory(prefix=".pcseg-", dir=folder, ignore_cleanup_errors=True)
    with temporary as name:
        wanted, jobs = set(wanted), {}
        for number, (path, others) in enumerate(neighbours.items()):
            # A wanted file compares its own rim with each neighbour's.
            if served := [bounds[other] for other in others if wanted & {path, other}]:
                rim = Rim(Path(name, str(number)).absolute(), path, bounds[path])
                jobs[path] = rim, np.array(served)
        written = workers.map(partial(_write_rim, card, view_of, reading), jobs)
        rims = successes(written, "Joining", len(jobs), progress)
        yield {
            path: Context(rims.get(path), [rims[other] for other in others if other in rims])
            for path, others in neighbours.items()
        }


def _footprint(reading: ReadOptions, path: Path, threads: int | None) -> Footprint | None:
    with open_scan(path, reading) as scan:
        frame = scan.frame()
        # Without a CRS, bounds decide what is one scene, so those of a stale header will not do.
        bounds = scan.stated_bounds() if frame else None
        if bounds is None:
            parts = scan.map_parts(lambda part: part[part.is_trusted()].bounds, threads)
            bounds = joined_bounds(parts)[:, :2].ravel()
    return Footprint(frame, bounds) if np.isfinite(bounds).all() else None


def _write_rim(
    card: Card,
    view_of: Callable[[Scan, Card], View],
    reading: ReadOptions,
    job: tuple[Rim, np.ndarray],
    threads: int | None,
) -> Rim:
    rim, neighbours = job
    with open_scan(rim.source, reading) as scan:
        write_rim(scan, rim, neighbours, card, view_of(scan, card), threads)
    return rim
