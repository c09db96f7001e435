"""A script that sends a LAZ file's point records to stdout: unzip.py FILE POINTS POINT_SIZE.

It runs in a process of its own, because corrupt points can crash LASzip.
"""

import sys
from pathlib import Path

import laszip

_POINTS_AT_ONCE = 1000


def unzip(path: Path, count: int, point_size: int) -> None:
    with path.open("rb") as file:
        unzipper = laszip.LasUnZipper(file)
        for first in range(0, count, _POINTS_AT_ONCE):
            records = bytearray(min(_POINTS_AT_ONCE, count - first) * point_size)
            unzipper.decompress_into(records)
            sys.stdout.buffer.write(records)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    unzip(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
