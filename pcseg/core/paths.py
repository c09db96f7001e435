"""Paths as the API takes them."""

import os
from collections.abc import Iterable
from pathlib import Path

from pcseg.core.errors import PcsegError

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(p) for p in paths]


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PcsegError(
            f"{folder} cannot be made a folder: {error.strerror}. Choose another place."
        ) from error


def as_text(name: str) -> str:
    """A file's name need not be valid text, but a name in a card must."""
    return os.fsencode(name).decode(errors="replace")
