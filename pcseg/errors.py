"""The one exception that stands for a user's mistake."""


class PcsegError(Exception):
    """A problem that the user can fix. The message names the file, the cause and the fix."""
