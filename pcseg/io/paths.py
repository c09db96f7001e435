"""Which files are scans, which belong to them, and what their outputs are called."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pcseg.core.errors import PcsegError
from pcseg.core.safe import writing
from pcseg.io.faults import reading

LAS_SUFFIXES = (".las", ".laz")
SCAN_SUFFIXES = (*LAS_SUFFIXES, ".ply", ".pcd", ".pts", ".xyz")
NAMED_SUFFIXES = (".csv", ".txt")  # scans only when asked for: a folder has notes and lists too
CONVERTED_SUFFIXES = (".pcd", ".pts", ".xyz", *NAMED_SUFFIXES)
COMPANION_SUFFIXES = (".prj", ".wdp")
_COPC_SUFFIX = ".copc.laz"
_OUTPUT_MARK = ".classified"
_OUTPUT_FOLDER_MARK = ".pcseg-outputs"


def default_output(source: Path) -> Path:
    stem, suffix = _split(Path(output_name(source)))
    return source.with_name(stem + _OUTPUT_MARK + suffix)


def output_name(source: Path) -> str:
    converted = source.suffix.lower() in CONVERTED_SUFFIXES
    return source.stem + ".ply" if converted else source.name


def is_named_copc(path: Path) -> bool:
    return path.name.lower().endswith(_COPC_SUFFIX)


def companion(scan: Path, suffix: str) -> Path | None:
    stems = (scan.stem, _split(scan)[0])
    names = (stem + ending for stem in stems for ending in (suffix, suffix.upper()))
    return next((path for path in map(scan.with_name, names) if path.is_file()), None)


def mark_as_outputs(folder: Path) -> None:
    """Searches of the folders above it will pass it by, unless it holds scans already."""
    if not any(path.suffix.lower() in SCAN_SUFFIXES for path in _visible_files(folder)):
        with writing(folder):
            (folder / _OUTPUT_FOLDER_MARK).touch()


def find_scans(paths: Iterable[Path]) -> list[Path]:
    """Files as given, and the scans in and below each folder, sorted."""
    scans = []
    for path in expand_globs(paths):
        with reading(path):
            if not path.exists():
                raise PcsegError(f"{path}: there is no such file or folder. Check the path.")
            scans += _scans_in(path) if path.is_dir() else [path]
    return list(dict.fromkeys(scans))


def expand_globs(paths: Iterable[Path]) -> Iterator[Path]:
    """Not every shell does it. Like a folder, a pattern passes over earlier outputs."""
    for path in paths:
        pattern = str(path)
        is_pattern = glob.escape(pattern) != pattern and not os.path.lexists(path)
        matches = map(Path, sorted(glob.glob(pattern, recursive=True) if is_pattern else ()))  # noqa: PTH207
        suffixes = NAMED_SUFFIXES if path.suffix.lower() in NAMED_SUFFIXES else SCAN_SUFFIXES
        scans = [m for m in matches if m.suffix.lower() in suffixes and not _is_output(m)]
        yield from [scan for scan in scans if not _is_among_outputs(scan, path)] or [path]


def _scans_in(folder: Path) -> list[Path]:
    scans = sorted(path for path in _visible_files(folder) if path.suffix.lower() in SCAN_SUFFIXES)
    wanted = [path for path in scans if not _is_output(path)]
    if not wanted:
        besides = f" other than *{_OUTPUT_MARK}.* outputs" if scans else ""
        raise PcsegError(
            f"{folder}: holds no scans{besides}. "
            f"Name a file, or a folder with {', '.join(SCAN_SUFFIXES)} files; "
            f"{' and '.join(NAMED_SUFFIXES)} files must be named."
        )
    return wanted


def _visible_files(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    # Unlike rglob, this does not pass over an unreadable folder in silence.
    with reading(folder), os.scandir(folder) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(".")]
    above += (folder.resolve(),)  # a link may lead back up
    for entry in map(Path, entries):
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in above and not (entry / _OUTPUT_FOLDER_MARK).exists():
            yield from _visible_files(entry, above)


def _is_output(path: Path) -> bool:
    return f"{_OUTPUT_MARK}." in path.name.lower()


def _is_among_outputs(match: Path, pattern: Path) -> bool:
    """A folder that the pattern spells out is meant, whatever it holds."""
    folders = set(match.parents) - set(pattern.parents)
    return any((folder / _OUTPUT_FOLDER_MARK).exists() for folder in folders)


def _split(path: Path) -> tuple[str, str]:
    cut = len(path.name) - len(_COPC_SUFFIX if is_named_copc(path) else path.suffix)
    return path.name[:cut], path.name[cut:]
