"""Running jobs through a Dask scheduler, which may have no worker, and may be lost."""

import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from pcseg.core.errors import PcsegError
from pcseg.core.progress import Progress

_CONNECT_SECONDS = 10
_QUIET_SECONDS = 2  # with no result, before the scheduler is asked for its workers
_CLIENT_LOG = logging.getLogger("distributed.client")


class Killed:
    """The result of a job on which several workers died."""


class Scheduler:
    def __init__(self, address: str, progress: Progress) -> None:
        try:
            from distributed import Client
        except ModuleNotFoundError as error:
            raise PcsegError(
                '--scheduler needs Dask. In pcseg\'s folder, run: pip install ".[cluster]"'
            ) from error
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise PcsegError(
                f"No Dask scheduler answers at {address!r}. Start one with `dask scheduler`, "
                "and give the address that it prints."
            ) from error
        self._address, self._progress = address, progress
        # The client logs tracebacks of its attempts to reconnect.
        _CLIENT_LOG.addFilter(self._is_connected)

    def close(self) -> None:
        self._client.close()
        _CLIENT_LOG.removeFilter(self._is_connected)

    def run[Key, Job, Result](
        self, name: str, work: Callable[[Job], Result], jobs: Mapping[Key, Job]
    ) -> Iterator[tuple[Key, Result | Killed]]:
        """In any order. Dask gives the jobs of a lost worker to another."""
        from distributed import KilledWorker

        keys, finished = {}, SimpleQueue[Any]()
        with self._connected():
            for key, job in jobs.items():
                future = self._client.submit(work, job, key=f"{name}-{uuid4().hex}")
                future.add_done_callback(finished.put)
                keys[future] = key
        while keys:
            with self._connected():
                future = self._next(finished)
                error = future.exception()  # the job's own, which says nothing of the connection
                result = Killed() if error else future.result()
            if error and not isinstance(error, KilledWorker):
                raise error
            yield keys.pop(future), result

    def _next(self, finished: SimpleQueue[Any]) -> Any:
        """It goes on waiting with no worker, because a batch queue may start one hours later."""
        told = False
        while True:
            with suppress(Empty):
                return finished.get(timeout=_QUIET_SECONDS)
            if not self._client.nthreads() and not told:
                told = True
                self._progress.note(
                    "The scheduler has no worker, so this waits for one. "
                    f"Start it with: dask worker {self._address} --nthreads 1 --memory-limit 0"
                )

    def _is_connected(self, record: logging.LogRecord | None = None) -> bool:
        return self._client.status == "running"

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._is_connected() and not isinstance(error, OSError | CancelledError):
                raise
            raise PcsegError(
                f"The Dask scheduler at {self._address} was lost. Start it again and repeat the "
                "command, which skips the finished files unless it has --overwrite."
            ) from error
