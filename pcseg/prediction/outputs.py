"""Which file each input's labels go to."""

import os
from collections.abc import Sequence
from pathlib import Path

from pcseg.core.errors import PcsegError
from pcseg.core.paths import StrPath, make_folder
from pcseg.io import default_output, find_scans, mark_as_outputs, output_name


def scans_with_places(inputs: Sequence[Path]) -> dict[Path, Path]:
    """Each scan, and the subfolder that it was found in, which its output keeps."""
    found: dict[Path, tuple[Path, Path]] = {}
    for given in inputs:
        for source in find_scans([given]):
            place = source.parent.relative_to(given) if given.is_dir() else Path()
            found.setdefault(_real(source.parent) / source.name, (source, place))
    return dict(found.values())


def is_one_file(inputs: Sequence[Path]) -> bool:
    """As against a folder, a pattern or a list, even if that comes to one file."""
    return len(inputs) == 1 and find_scans(inputs) == list(inputs)


def pair_with_outputs(inputs: Sequence[Path], output: StrPath | None) -> list[tuple[Path, Path]]:
    if output == "":
        raise PcsegError("-o is empty. Name a file or a folder.")
    found = scans_with_places(inputs)
    if output is None:
        pairs = [(source, default_output(source)) for source in found]
    elif is_one_file(inputs) and not _names_a_folder(output):
        pairs = [(inputs[0], Path(output))]
    elif Path(output).suffix.lower() in (".las", ".laz", ".ply") and not Path(output).is_dir():
        raise PcsegError(f"{output} names one file, but the input is several. Give -o a folder.")
    else:
        pairs = [(path, Path(output, below, output_name(path))) for path, below in found.items()]
        _refuse_clashes(pairs)
        folder = _real(Path(output))
        if any(_real(above) in folder.parents for above in {*inputs, *(s.parent for s in found)}):
            make_folder(folder)
            mark_as_outputs(folder)
        for _, target in pairs:
            make_folder(target.parent)
        return pairs
    _refuse_clashes(pairs)
    return pairs


def _names_a_folder(output: StrPath) -> bool:
    return Path(output).is_dir() or str(output).endswith(("/", "\\"))


def _refuse_clashes(pairs: Sequence[tuple[Path, Path]]) -> None:
    taken = {_real(source): f"the input {source}" for source, _ in pairs}
    for source, target in pairs:
        if clash := taken.get(_real(target)):
            raise PcsegError(f"The output of {source} would replace {clash}. Choose another -o.")
        taken[_real(target)] = f"that of {source}"


def _real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))
