"""Before a survey is labelled: where each file lies, which go together, and their rims."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from pcseg.core import asprs
from pcseg.core.cloud import joined_bounds
from pcseg.core.progress import Progress
from pcseg.core.safe import writing
from pcseg.io import ReadOptions, open_scan
from pcseg.io.crs.centres import Centre
from pcseg.model.card import Card
from pcseg.prediction.reach import Reach
from pcseg.prediction.reading import ViewOf
from pcseg.survey.group import Group
from pcseg.survey.neighbours import Placement, enclosing, find_neighbours, gather
from pcseg.survey.rims import Rim, write_rim
from pcseg.survey.workers import Work, Workers, successes


class Layout(NamedTuple):
    placements: Mapping[Path, Placement]
    neighbours: Mapping[Path, list[Path]]


def in_shared_metres(
    sources: Collection[Path], reading: ReadOptions, workers: Workers, progress: Progress
) -> ReadOptions:
    """Neighbours that must be projected, as those in degrees are, get one projection."""
    if len(sources) < 2:
        return reading
    found = workers.map(partial(_own_centre, reading), {path: path for path in sources})
    return reading.for_survey(successes(found, "Placing", len(sources), progress).values())


def _own_centre(reading: ReadOptions, path: Path, threads: int | None) -> Centre | None:
    with open_scan(path, reading) as scan:
        return scan.own_centre


def groups(
    sources: Collection[Path],
    wanted: Collection[Path],
    card: Card,
    view_of: ViewOf,
    reading: ReadOptions,
    workers: Workers,
    progress: Progress,
    folder: Path | None,
) -> AbstractContextManager[list[Group]]:
    """As a model needs them."""
    layout = place(sources if wanted else (), Reach.of(card), reading, workers, progress)
    cut = partial(write_rim, card, view_of, reading)
    return groups_within(layout, cut, wanted, workers, progress, folder)


@contextmanager
def groups_within(
    layout: Layout,
    cut: Work[tuple[Rim, np.ndarray], Rim],
    wanted: Collection[Path],
    workers: Workers,
    progress: Progress,
    folder: Path | None,
) -> Iterator[list[Group]]:
    """Those that hold a wanted file. `cut` writes a rim in `folder`, which all workers must see.

    A file that cannot be placed is a group of its own, whose reading will say what is wrong.
    """
    placements, neighbours = layout
    if not placements or not wanted:
        yield [Group((path,)) for path in wanted]
        return
    needed = [paths for paths in gather(placements, neighbours) if set(paths) & set(wanted)]
    around = {
        paths: sorted({other for path in paths for other in neighbours[path]} - set(paths))
        for paths in needed
    }
    bounds = {path: placement.bounds for path, placement in placements.items()}
    served: dict[Path, list[np.ndarray]] = {}
    for paths, others in around.items():
        for other in others:
            served.setdefault(other, []).append(enclosing([bounds[path] for path in paths]))
    with writing(folder or Path("The temporary folder")):
        temporary = TemporaryDirectory(prefix=".pcseg-", dir=folder, ignore_cleanup_errors=True)
    with temporary as name:
        jobs = {
            path: (Rim(Path(name, str(number)).absolute(), path), np.array(served[path]))
            for number, path in enumerate(served)
        }
        rims = successes(workers.map(cut, jobs), "Joining", len(jobs), progress)
        yield [
            Group(
                paths,
                [rims[other] for other in others if other in rims],
                {path: bounds[path] for path in (*paths, *others)},
            )
            for paths, others in around.items()
        ] + [Group((path,)) for path in wanted if path not in placements]


def place(
    sources: Collection[Path],
    reach: Reach,
    reading: ReadOptions,
    workers: Workers,
    progress: Progress,
) -> Layout:
    """A file that has no others need not be placed."""
    if len(sources) < 2:
        return Layout({}, {})

    def placements_of(paths: Collection[Path], *, stated: bool) -> dict[Path, Placement | None]:
        placed = workers.map(partial(_placement, reading, stated), {path: path for path in paths})
        return successes(placed, "Placing", len(paths), progress)

    found: dict[Path, Placement | None] = {}
    alone = sources
    # Without a CRS, bounds decide what is one scene, so a stale header must not part its files.
    for stated in True, False:
        found |= placements_of(alone, stated=stated)
        placements = {path: placement for path in sources if (placement := found.get(path))}
        neighbours = find_neighbours(placements, reach.margin, reach.terrain)
        alone = [path for path, own in placements.items() if not (own.frame or neighbours[path])]
        if len(alone) < 2:
            return Layout(placements, neighbours)
    progress.note(
        f"{len(alone):,} files with no CRS overlap or lie apart, so each is taken alone. "
        "If they are tiles of one scene, --crs joins them."
    )
    return Layout(placements, neighbours)


def _placement(
    reading: ReadOptions, stated: bool, path: Path, threads: int | None
) -> Placement | None:
    with open_scan(path, reading) as scan:
        frame, noise = scan.frame(), asprs.noise_codes(las=scan.asprs)
        if (bounds := scan.stated_bounds() if stated else None) is None:
            parts = scan.map_parts(lambda part: part[part.is_usable(noise)].bounds, threads)
            bounds = joined_bounds(parts)[:, :2].ravel()
    return Placement(frame, bounds, scan.count) if np.isfinite(bounds).all() else None
