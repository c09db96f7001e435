"""A group of labelled files, and the rims of their neighbours, read into one store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pcseg.core import asprs
from pcseg.core.cloud import Cloud, has_code
from pcseg.core.errors import CannotWrite, PcsegError
from pcseg.core.progress import Progress
from pcseg.core.safe import atomic_write
from pcseg.core.spill import Spill
from pcseg.io import open_scan
from pcseg.model.roles import TERRAIN, role_of
from pcseg.prediction.reach import Reach
from pcseg.products.frame import Frame
from pcseg.products.grid import WIDEST_GAP
from pcseg.products.measures import extent_of, spacing_of
from pcseg.products.request import Request
from pcseg.scene.part import BYTES_PER_POINT, Part
from pcseg.scene.screening import store_parts
from pcseg.scene.store import Store
from pcseg.survey.group import Group
from pcseg.survey.levels import level_scenes, steps_between_files
from pcseg.survey.neighbours import enclosing, gaps
from pcseg.survey.rims import Rim
from pcseg.survey.workers import Here

REACH = Reach(margin=36, points=120, terrain=WIDEST_GAP)
GROUND_CODES = [code for code in range(32) if role_of("", code, las=True) in TERRAIN]

_GRID_SIZE = 0.5  # metres, which makes blocks of 8 m
_SLIVER_POINTS = 1000


@dataclass(frozen=True)
class LabelledScene:
    store: Store
    extents: dict[Path, np.ndarray]  # of its own files that hold any point
    spacing: float  # metres between pulses
    unlabelled: list[Path]  # whose terrain would be made up from their neighbours'


def is_ground(cloud: Cloud) -> np.ndarray:
    return has_code(cloud.codes, GROUND_CODES)


def read_scenes(
    group: Group,
    frame: Frame,
    request: Request,
    spill: Spill,
    threads: int | None,
    progress: Progress,
    faults: dict[Path, PcsegError],
) -> Iterator[LabelledScene]:
    """One scene, unless some files lie at other heights. Those that give none join `faults`."""

    with_own_codes: set[Path] = set()

    def pack(source: Path, cloud: Cloud) -> Part:
        usable = request.uses(cloud)
        if (
            request.ignore is None
            and source in group.paths
            and cloud.codes.max(initial=0) >= asprs.USER_DEFINED
        ):
            with_own_codes.add(source)
        return Part.of(frame.squared(cloud), usable, _GRID_SIZE, spill, source=source)

    def read(path: Path, threads: int | None) -> tuple[list[Part], np.ndarray]:
        with (
            open_scan(path, request.reading, spill) as scan,
            progress.stage("Reading", scan.count) as tell,
        ):
            spill.expect(scan.count * BYTES_PER_POINT)
            own = list(scan.map_parts(lambda cloud: pack(path, cloud), threads, tell))
        return own, extent_of(path, own, _GRID_SIZE, progress)

    parts: dict[Path, list[Part]] = {}
    extents: dict[Path, np.ndarray] = {}
    for path, outcome in sorted(Here(threads).map(read, {p: p for p in group.paths})):
        if isinstance(outcome, CannotWrite):
            raise outcome
        if isinstance(outcome, PcsegError):
            faults[path] = outcome
        else:
            parts[path], extents[path] = outcome
    for path in sorted(with_own_codes):
        progress.note(f"{path}: codes from 64 are left out; --ignore 7,18 takes them in")
    for rim in group.rims:
        clouds = rim.near(enclosing([group.bounds[path] for path in group.paths]), REACH.terrain)
        parts[rim.source] = [pack(rim.source, cloud) for cloud in clouds]
    bounds = {path: _squared(frame, own) for path, own in group.bounds.items()}
    steps = steps_between_files(list(extents), parts, bounds, _GRID_SIZE, spill, threads)
    for path in extents:
        for other, step in steps[path].items():
            progress.note(f"{path}: made without {other}, whose ground is {abs(step):.2f} m off")
    for paths, own, context in level_scenes(list(extents), parts, steps):
        store = store_parts(own, _GRID_SIZE, spill, threads, context=context)
        unlabelled = [path for path in paths if _is_unlabelled(parts[path])]
        yield LabelledScene(store, {p: extents[p] for p in paths}, spacing_of(store), unlabelled)


def write_rim(request: Request, job: tuple[Rim, np.ndarray], threads: int | None) -> Rim:
    """All that lies near the groups that it serves, and the ground and roofs farther out."""
    rim, served = job

    def choose(cloud: Cloud) -> Cloud:
        places = np.tile(cloud.xyz[:, :2], 2)
        distances = np.min([gaps(bounds, places) for bounds in served], axis=0)
        lasting = has_code(cloud.codes, [*GROUND_CODES, asprs.BUILDING])
        is_near = distances <= np.where(lasting, REACH.terrain, REACH.points)
        return cloud[is_near & request.uses(cloud)]

    with open_scan(rim.source, request.reading) as scan, atomic_write(rim.path) as file:
        for cloud in filter(len, scan.map_parts(choose, threads)):
            for column in cloud.columns:
                np.save(file, column)
    return rim


def _is_unlabelled(parts: Sequence[Part]) -> bool:
    """A sliver of a tile may hold nothing but an unclassified tree."""
    points = 0
    for part in parts:
        codes = part.read().codes
        if not has_code(codes, (*asprs.UNLABELLED, *asprs.NOISE, asprs.OVERLAP)).all():
            return False
        points += len(codes)
    return points > _SLIVER_POINTS


def _squared(frame: Frame, bounds: np.ndarray) -> np.ndarray:
    corners = [[x, y, 0] for x in bounds[::2] for y in bounds[1::2]]
    return frame.squared(Cloud.from_xyz(np.array(corners))).bounds[:, :2].ravel()
