"""How the library tells its caller what it is doing. It never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


def unobserved(done: float) -> None:
    pass


class Progress:
    """Reports nothing. Subclass it to show progress."""

    @contextmanager
    def stage(self, name: str, total: float) -> Iterator[Advance]:
        yield unobserved

    def note(self, message: str) -> None:
        pass


class Notes(Progress):
    """Keeps the messages, for work that is done out of the user's sight."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def note(self, message: str) -> None:
        self.messages.append(message)


SILENT = Progress()
