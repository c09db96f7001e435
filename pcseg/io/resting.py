"""A process may hold only so many files open, and a survey can have thousands."""

import io
import os
from pathlib import Path
from typing import Any

from pcseg.io.faults import Fault


class RestingFile(io.RawIOBase):
    """A file to read, which opens again by itself when it is used after a `rest`."""

    def __init__(self, path: Path) -> None:
        self._file: io.FileIO | None = None
        self.name, self._position = str(path), 0
        self._file = io.FileIO(path)
        self._version = _version_of(self._file)

    def rest(self) -> None:
        if self._file:
            self._position = self._file.tell()
            self._file.close()
            self._file = None

    def close(self) -> None:
        self.rest()
        super().close()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._awake().seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        return self._awake().readinto(buffer)

    def _awake(self) -> io.FileIO:
        if not self._file:
            file = io.FileIO(self.name)
            if _version_of(file) != self._version:
                file.close()
                raise Fault("it was changed while pcseg worked on it. Run the command again.")
            self._file = file
            file.seek(self._position)
        return self._file


def _version_of(file: io.FileIO) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns
