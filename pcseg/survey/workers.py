"""Doing one job for each file or group, here or on Dask. A bad file stops only its own job."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Protocol

from pcseg.core.errors import CannotWrite, PcsegError
from pcseg.core.parallel import map_ahead
from pcseg.core.progress import SILENT, Progress
from pcseg.survey.scheduler import Killed, Scheduler

# Given a job, and the threads that it may use.
type Work[Job, Result] = Callable[[Job, int | None], Result]

_FEW_FILES = 4  # a job holds its files open, and a process may hold only so many
_SMALL_BYTES = 8 << 20  # about two tiles of LAZ


class Workers(Protocol):
    def map[Key: (Path, tuple[Path, ...]), Job, Result](
        self, work: Work[Job, Result], jobs: Mapping[Key, Job]
    ) -> Iterator[tuple[Key, Result | PcsegError]]:
        """Each file's result or fault, in any order."""


@contextmanager
def open_workers(
    scheduler: str | None, threads: int | None, progress: Progress = SILENT
) -> Iterator[Workers]:
    if scheduler is None:
        yield Here(threads)
        return
    with closing(Scheduler(scheduler, progress)) as connection:
        yield Cluster(connection, threads)


def successes[Result](
    outcomes: Iterable[tuple[Path, Result | PcsegError]], stage: str, count: int, progress: Progress
) -> dict[Path, Result]:
    """A bad file is left out. A full disk would silently cost good ones, so it stops the run."""
    results = {}
    with progress.stage(stage, count) as advance:
        for path, outcome in outcomes:
            if isinstance(outcome, CannotWrite):
                raise outcome
            if not isinstance(outcome, PcsegError):
                results[path] = outcome
            advance(1)
    return results


class Here:
    def __init__(self, threads: int | None) -> None:
        self._threads = threads

    def map[Key: (Path, tuple[Path, ...]), Job, Result](
        self, work: Work[Job, Result], jobs: Mapping[Key, Job]
    ) -> Iterator[tuple[Key, Result | PcsegError]]:
        """A small file has too few tiles for the threads, so each takes a whole one."""
        small = dict.fromkeys(filter(_is_small, jobs) if len(jobs) > 1 else ())
        yield from map_ahead(lambda p: (p, _attempt(work, 1, jobs[p])), small, self._threads)
        for path, job in jobs.items():
            if path not in small:
                yield path, _attempt(work, self._threads, job)


class Cluster:
    def __init__(self, scheduler: Scheduler, threads: int | None) -> None:
        self._scheduler, self._threads = scheduler, threads

    def map[Key: (Path, tuple[Path, ...]), Job, Result](
        self, work: Work[Job, Result], jobs: Mapping[Key, Job]
    ) -> Iterator[tuple[Key, Result | PcsegError]]:
        name = getattr(work, "func", work).__name__.strip("_")  # as Dask's dashboard shows it
        for key, result in self._scheduler.run(name, partial(_attempt, work, self._threads), jobs):
            if isinstance(result, Killed):
                fault = f"{_files(key)[0]}: several workers died on it. Give them more memory."
                yield key, PcsegError(fault)
            else:
                yield key, result


def _attempt[Job, Result](
    work: Work[Job, Result], threads: int | None, job: Job
) -> Result | PcsegError:
    try:
        return work(job, threads)
    except PcsegError as error:
        return type(error)(str(error))  # without its traceback, which holds the points


def _files(key: Path | tuple[Path, ...]) -> tuple[Path, ...]:
    return (key,) if isinstance(key, Path) else key


def _is_small(key: Path | tuple[Path, ...]) -> bool:
    with suppress(OSError):
        sizes = [path.stat().st_size for path in _files(key)]
        return sum(sizes) < _SMALL_BYTES and len(sizes) <= _FEW_FILES
    return True
