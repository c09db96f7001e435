"""How the library tells its caller what it is doing. It never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


class Progress:
    """Reports nothing. Subclass it to show progress."""

    @contextmanager
    def stage(self, name: str, total: float) -> Iterator[Advance]:
        yield lambda done: None

    def note(self, message: str) -> None:
        pass


SILENT = Progress()
