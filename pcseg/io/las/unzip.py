"""A script that sends a LAZ file's point records to stdout: unzip.py FILE POINTS POINT_SIZE MARK.

It fails if the points end before the byte MARK. It runs in a process of its own, because corrupt
points can crash LASzip.
"""

import io
import sys
from typing import Any

import laszip

_POINTS_AT_ONCE = 1000


class _Marked(io.FileIO):
    """No read runs across the mark, so that LASzip's buffer passes it only when the points do."""

    mark = 0

    def readinto(self, buffer: Any) -> int | None:
        room = self.mark - self.tell()
        return super().readinto(memoryview(buffer)[: room if room > 0 else None])


def unzip(path: str, count: int, point_size: int, mark: int) -> bool:
    with _Marked(path) as file:
        file.mark = mark
        unzipper = laszip.LasUnZipper(file)
        for first in range(0, count, _POINTS_AT_ONCE):
            records = bytearray(min(_POINTS_AT_ONCE, count - first) * point_size)
            unzipper.decompress_into(records)
            sys.stdout.buffer.write(records)
        sys.stdout.buffer.flush()
        return file.tell() > mark


if __name__ == "__main__":
    sys.exit(0 if unzip(sys.argv[1], *map(int, sys.argv[2:])) else 1)
