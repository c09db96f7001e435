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
    """For work that is done out of the user's sight. It keeps the messages, and reports each stage
    as the amount of `advance` that `worth` gives for its name."""

    def __init__(self, advance: Advance = unobserved, **worth: float) -> None:
        self.messages: list[str] = []
        self._advance, self._worth = advance, worth

    @contextmanager
    def stage(self, name: str, total: float) -> Iterator[Advance]:
        yield lambda done: self._advance(done / max(total, 1) * self._worth.get(name, 0))

    def note(self, message: str) -> None:
        self.messages.append(message)


SILENT = Progress()
