"""Pick the reader by the file's suffix."""

import io
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from pcseg.core.errors import PcsegError
from pcseg.core.spill import Spill
from pcseg.io.converted.scan import ConvertedScan
from pcseg.io.faults import Fault, reading
from pcseg.io.las.scan import LasScan
from pcseg.io.paths import CONVERTED_SUFFIXES, LAS_SUFFIXES
from pcseg.io.ply.scan import PlyScan
from pcseg.io.resting import RestingFile
from pcseg.io.scan import Scan
from pcseg.io.source import ReadOptions

_READERS: dict[str, Callable[[Path, BinaryIO, ReadOptions, Spill | None], Scan]] = {
    **dict.fromkeys(LAS_SUFFIXES, LasScan),
    ".ply": PlyScan,
    **dict.fromkeys(CONVERTED_SUFFIXES, ConvertedScan),
}
_DEFAULTS = ReadOptions()


def open_scan(path: Path, options: ReadOptions = _DEFAULTS, spill: Spill | None = None) -> Scan:
    """Parse and check the header. The points stay on disk until they are read.

    Scans that are open together share a `spill`, and so its bound on memory. They let go of
    their files after each pass.
    """
    with reading(path), ExitStack() as on_failure:
        if path.is_dir():
            raise Fault("is a folder. Name one scan in it.")
        if not path.is_file():
            raise Fault("there is no such file. Check the path.")
        if not (reader := _READERS.get(path.suffix.lower())):
            raise Fault(f"is not a scan. Convert it to one of {', '.join(_READERS)}.")
        file: BinaryIO = io.BufferedReader(RestingFile(path)) if spill else path.open("rb")
        scan = reader(path, on_failure.enter_context(file), options, spill)
        on_failure.pop_all()
    return scan


def open_labelled(path: Path, options: ReadOptions) -> Scan:
    scan = open_scan(path, options)
    if not scan.has_labels:
        scan.close()
        raise PcsegError(f"{path} has no labels. Name their field with --label-field.")
    return scan
