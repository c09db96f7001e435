"""Which outputs are finished, and from what.

Each output has an entry of its own, so that workers on many machines never write the same file.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pcseg.core.errors import PcsegError
from pcseg.core.paths import make_folder
from pcseg.core.safe import atomic_write
from pcseg.io.paths import COMPANION_SUFFIXES, companion, default_output

FOLDER = ".pcseg-manifest"

_HEAD_BYTES = 4096

Stamp = list[list[int | str]]


def stamp(scan: Path, draft: Path | None = None) -> Stamp:
    """Changes when the scan or a companion does. A `draft` is about to take the scan's name."""
    companions = filter(None, (companion(scan, suffix) for suffix in COMPANION_SUFFIXES))
    return [_stamp_of(path) for path in (draft or scan, *companions)]


def digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode(errors="backslashreplace")).hexdigest()


def is_finished(source: Path, target: Path, recipe: str) -> bool:
    """`recipe` stands for the model and the settings."""
    return _differences(source, target, recipe) == []


def check_current(source: Path, target: Path, recipe: str) -> None:
    """Say why an output of an earlier run will not do."""
    causes = {
        "output": "has been changed since pcseg wrote it",
        "input": f"is not of {source} as that is now",
        "recipe": "was made with other options, or by another model or release",
    }
    for key in _differences(source, target, recipe) or ():
        raise PcsegError(f"{target}: {causes[key]}. Delete it, or pass --overwrite.")


def without_outputs(inputs: Sequence[Path]) -> list[Path]:
    """A shell's pattern also matches what an earlier run wrote beside its inputs."""
    outputs = {default_output(path) for path in inputs if path.name}
    return [path for path in inputs if not (path in outputs and _entry_of(path).exists())]


def recorded(target: Path) -> dict[str, Any]:
    """The entry of an output, even if that has been changed since. Empty if there is none."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        now, entry = stamp(target), dict(json.loads(_entry_of(target).read_bytes()))
        earlier = entry.pop("earlier", None)
        if earlier and entry["output"] != now == earlier["output"]:
            entry = earlier
        return entry | {"is_intact": entry["output"] == now}
    return {}


def entry_for(target: Path) -> dict[str, Any]:
    """What was recorded. Empty unless the file is still as pcseg wrote it."""
    return entry if (entry := recorded(target)).get("is_intact") else {}


def record(source_stamp: Stamp, target: Path, draft: Path, recipe: str, **more: object) -> None:
    """Before the draft takes its name, so that no kill can leave an output without its entry.

    The old entry stays too: on Windows, an output that is open in a GIS cannot be replaced.
    """
    make_folder(target.parent / FOLDER)
    entry = {"output": stamp(target, draft), "input": source_stamp, "recipe": recipe} | more
    entry["earlier"] = entry_for(target)
    with atomic_write(_entry_of(target)) as file:
        file.write(json.dumps(entry).encode())


def _entry_of(target: Path) -> Path:
    return target.parent / FOLDER / f"{target.name}.json"


def _differences(source: Path, target: Path, recipe: str) -> list[str] | None:
    """None if there is no output, or no entry for it."""
    with suppress(OSError, KeyError):
        entry = recorded(target)
        now = {"output": stamp(target), "input": stamp(source), "recipe": recipe}
        return [key for key, value in now.items() if entry[key] != value]
    return None


def _stamp_of(path: Path) -> list[int | str]:
    """Files from one archive can agree in size and time, so their first bytes count too."""
    with path.open("rb") as file:
        head = hashlib.sha256(file.read(_HEAD_BYTES)).hexdigest()
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, head]
