"""A script that sends a LAZ file's point records to stdout: unzip.py FILE POINTS POINT_SIZE MARK.

A MARK other than 0 says that the table of chunks is lost, and that the points must end beyond
that byte. The script runs in a process of its own, because corrupt points can crash LASzip.
"""

import io
import sys

import laszip

_POINTS_AT_ONCE = 1000
_POINT_START = slice(96, 100)


class _WithoutTable(io.FileIO):
    def __init__(self, path: str, mark: int) -> None:
        super().__init__(path)
        self._mark = mark
        self._start = int.from_bytes(super().read(_POINT_START.stop)[_POINT_START], "little")
        self.seek(0)

    def read(self, size: int | None = -1) -> bytes:
        at = self.tell()
        if at == self._start:  # a pointer to itself is how LASzip says that there is no table
            self.seek(at + 8)
            return at.to_bytes(8, "little")
        # Stopping at the mark, LASzip's buffer passes it only when the points do.
        stops = [stop - at for stop in (self._start, self._mark) if 0 < stop - at < (size or 0)]
        return super().read(min(stops, default=size))


def unzip(path: str, count: int, point_size: int, mark: int) -> bool:
    with _WithoutTable(path, mark) if mark else io.FileIO(path) as file:
        unzipper = laszip.LasUnZipper(file)
        for first in range(0, count, _POINTS_AT_ONCE):
            records = bytearray(min(_POINTS_AT_ONCE, count - first) * point_size)
            unzipper.decompress_into(records)
            sys.stdout.buffer.write(records)
        sys.stdout.buffer.flush()
        return file.tell() > mark


if __name__ == "__main__":
    sys.exit(0 if unzip(sys.argv[1], *map(int, sys.argv[2:])) else 1)
