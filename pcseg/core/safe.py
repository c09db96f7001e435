"""Write a file whole or not at all, and find out early whether that can work."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pcseg.core.errors import CannotWrite, PcsegError

_LONGEST_NAME = 255

# Gets the finished draft, and may refuse it: another run may have taken its name meanwhile.
LastLook = Callable[[Path], None]


def check_writable(target: Path, *, overwrite: bool) -> None:
    with writing(target):
        if not target.parent.is_dir():
            raise PcsegError(f"{target}: there is no folder {target.parent}. Create it first.")
        if len(target.name) > _LONGEST_NAME:  # Windows would say so only at the end
            raise OSError(errno.ENAMETOOLONG, "its name is too long")
        _check_replaceable(target)
        check_new(target, overwrite=overwrite)
        # Permission bits miss read-only mounts and access lists, so try it.
        with _draft_beside(target) as draft:
            draft.touch()


def check_new(target: Path, *, overwrite: bool) -> None:
    if target.exists() and not overwrite:
        raise PcsegError(f"{target}: already exists. Pass --overwrite or choose another name.")


def check_result_file(target: Path, suffix: str) -> None:
    """Scores may replace older scores, but a slip of the hand must not replace a scan."""
    with writing(target):
        if target.suffix.lower() != suffix and target.exists():
            raise PcsegError(f"{target} exists and is no {suffix} file. Choose another name.")
    check_writable(target, overwrite=True)


def check_space(folder: Path, needed: int, fix: str) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise CannotWrite(
            f"{folder}: about {needed / 1e6:,.1f} MB are needed, "
            f"but {free / 1e6:,.1f} MB are free. {fix}"
        )


@contextmanager
def atomic_write(target: Path, last_look: LastLook | None = None) -> Iterator[BinaryIO]:
    """Yield a file that takes the target's name only once it is complete and on disk."""
    with writing(target), _draft_beside(target) as draft:
        _check_replaceable(target)
        with draft.open("xb+") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if last_look:
            last_look(draft)
        draft.replace(target)


@contextmanager
def writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotWrite(
            f"{target}: cannot be written ({error.strerror or error}). "
            "Check the name, the free space and your access, and close it in any other program."
        ) from None


def _check_replaceable(target: Path) -> None:
    if target.exists() and not target.is_file():
        raise PcsegError(f"{target}: is a folder or a device. Name a file instead.")


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    # Not tempfile, whose files only their owner may read.
    draft = target.parent / f".pcseg-{secrets.token_hex(6)}.part"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
