"""The first look at labelled scans, before any is read."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pcseg.core.errors import PcsegError
from pcseg.core.progress import Progress
from pcseg.io import ReadOptions, open_labelled
from pcseg.io.faults import reading as reading_errors
from pcseg.products.frame import Frame
from pcseg.survey import manifest
from pcseg.survey.remarks import tell_once
from pcseg.survey.workers import Workers


class Header(NamedTuple):
    frame: Frame
    points: int
    stamp: manifest.Stamp
    notes: list[str]


@dataclass(frozen=True)
class Inputs:
    headers: dict[Path, Header] = field(default_factory=dict)  # of those that hold points
    failed: dict[Path, str] = field(default_factory=dict)

    @property
    def frame(self) -> Frame:
        """Any file's tells the CRS and the units of all."""
        return next(iter(self.headers.values())).frame


def look_at(
    sources: Collection[Path], reading: ReadOptions, workers: Workers, progress: Progress
) -> Inputs:
    """Raises if none can be used, or if they cannot share a map."""
    inputs, notes = Inputs(), []
    for path, header in sorted(workers.map(partial(_header, reading), {p: p for p in sources})):
        if isinstance(header, PcsegError):
            inputs.failed[path] = str(header)
        elif header.points:
            inputs.headers[path] = header
            notes += [f"{path}: {note}" for note in header.notes]
        else:
            notes.append(f"{path}: left out, because it holds no points")
    if not inputs.headers:
        empty = f"{next(iter(sources))}: holds no points. Name a labelled scan."
        raise PcsegError(next(iter(inputs.failed.values()), empty))
    systems = {header.frame.identity: path for path, header in inputs.headers.items()}
    if len(systems) > 1:
        one, other, *_ = systems.values()
        raise PcsegError(
            f"{one} and {other} differ in their CRS or units, so they cannot share a map. "
            "Run them apart or, if one is wrong about that, give the right --crs."
        )
    frames = {
        own.frame.reference.definition: (path, own.frame) for path, own in inputs.headers.items()
    }
    datums = {datum: path for path, frame in frames.values() if (datum := frame.height_datum)}
    if len(datums) > 1:
        (datum, one), (other_datum, other), *_ = datums.items()
        raise PcsegError(
            f"{one} has its heights in {datum}, and {other} in {other_datum}. "
            "Run them apart or, if one is wrong about that, give the right --crs."
        )
    tell_once(notes, len(sources), progress)
    if inputs.frame.reference.definition and not inputs.frame.crs:
        progress.note("The CRS cannot be understood, so the outputs have none; --crs sets one")
    return inputs


def _header(reading: ReadOptions, path: Path, threads: int | None) -> Header:
    with open_labelled(path, reading) as scan, reading_errors(path):
        return Header(Frame.of(scan), scan.count, manifest.stamp(path), scan.notes)
