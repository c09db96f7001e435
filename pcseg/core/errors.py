"""The one exception that stands for a user's mistake."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class PcsegError(Exception):
    """A problem that the user can fix. The message names the file, the cause and the fix."""


class CannotWrite(PcsegError):
    """No fault of the input that was being worked on."""


def explain(error: ValidationError) -> str:
    """The first fault that pydantic found, on one line."""
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"there is no setting {place!r}; the manual lists them"
    return f"{place}: {fault['msg']}" if place else fault["msg"]
