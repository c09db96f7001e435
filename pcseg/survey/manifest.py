"""Which outputs are finished, and from what.

Each output has an entry of its own, so that workers on many machines never write the same file.
"""

import json
from contextlib import suppress
from pathlib import Path

from pcseg.io.paths import COMPANION_SUFFIXES, companion
from pcseg.paths import make_folder
from pcseg.safe import atomic_write

FOLDER = ".pcseg-manifest"


def stamp(source: Path) -> list[list[int]]:
    """Changes when the scan or a companion does."""
    files = [source, *filter(None, (companion(source, suffix) for suffix in COMPANION_SUFFIXES))]
    return [[status.st_size, status.st_mtime_ns] for status in map(Path.stat, files)]


def is_finished(source: Path, target: Path, recipe: str) -> bool:
    """`recipe` stands for the model and the settings."""
    with suppress(OSError):
        return _entry_of(target).read_bytes() == _entry(stamp(source), target, recipe)
    return False


def record(source_stamp: list[list[int]], target: Path, recipe: str) -> None:
    make_folder(target.parent / FOLDER)
    with atomic_write(_entry_of(target)) as file:
        file.write(_entry(source_stamp, target, recipe))


def _entry_of(target: Path) -> Path:
    return target.parent / FOLDER / f"{target.name}.json"


def _entry(source_stamp: list[list[int]], target: Path, recipe: str) -> bytes:
    return json.dumps({"input": source_stamp, "recipe": recipe, "output": stamp(target)}).encode()
