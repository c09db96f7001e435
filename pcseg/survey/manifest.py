"""Which outputs are finished, and from what.

Each output has an entry of its own, so that workers on many machines never write the same file.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pcseg.core.paths import make_folder
from pcseg.core.safe import atomic_write
from pcseg.io.paths import COMPANION_SUFFIXES, companion, default_output

FOLDER = ".pcseg-manifest"

_HEAD_BYTES = 4096

Stamp = list[tuple[int, int, str]]


def stamp(source: Path) -> Stamp:
    """Changes when the scan or a companion does."""
    files = [source, *filter(None, (companion(source, suffix) for suffix in COMPANION_SUFFIXES))]
    return list(map(_stamp_of, files))


def is_finished(source: Path, target: Path, recipe: str) -> bool:
    """`recipe` stands for the model and the settings."""
    with suppress(OSError):
        return _entry_of(target).read_bytes() == _entry(stamp(source), target, recipe)
    return False


def without_outputs(inputs: Sequence[Path]) -> list[Path]:
    """A shell's pattern also matches what an earlier run wrote beside its inputs."""
    outputs = {default_output(path) for path in inputs if path.name}
    return [path for path in inputs if not (path in outputs and _entry_of(path).exists())]


def record(source_stamp: Stamp, target: Path, recipe: str) -> None:
    make_folder(target.parent / FOLDER)
    with atomic_write(_entry_of(target)) as file:
        file.write(_entry(source_stamp, target, recipe))


def _entry_of(target: Path) -> Path:
    return target.parent / FOLDER / f"{target.name}.json"


def _entry(source_stamp: Stamp, target: Path, recipe: str) -> bytes:
    return json.dumps({"input": source_stamp, "recipe": recipe, "output": stamp(target)}).encode()


def _stamp_of(path: Path) -> tuple[int, int, str]:
    """Files from one archive can agree in size and time, so their first bytes count too."""
    with path.open("rb") as file:
        head = hashlib.sha256(file.read(_HEAD_BYTES)).hexdigest()
    status = path.stat()
    return status.st_size, status.st_mtime_ns, head
