"""Parsers say what is wrong; the caller that knows the path adds it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pcseg.core.errors import PcsegError


class UnclearCoordinates(PcsegError):
    """The points can be read, but not measured in metres."""


class Fault(Exception):
    """A cause and its fix, still without the name of the file."""

    error: type[PcsegError] = PcsegError


class CoordinateFault(Fault):
    error = UnclearCoordinates


def damaged(cause: str) -> Fault:
    return Fault(f"{cause}. The file is damaged: copy or export it again.")


def wrong_count(claimed: int, held: int | str) -> Fault:
    return damaged(f"the header claims {claimed} points, but the file holds {held}")


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise fault.error(f"{path}: {fault}") from None
    except OSError as error:
        cause = error.strerror or error
        raise PcsegError(f"{path}: cannot be read ({cause}). Check the path and access.") from None
    except MemoryError:
        raise PcsegError(f"{path}: does not fit in memory. Split it into tiles.") from None
