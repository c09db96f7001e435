"""Finding labelled scans, which may be the outputs that other searches pass over."""

import glob
from collections.abc import Sequence
from pathlib import Path

from pcseg.core.errors import PcsegError
from pcseg.core.progress import Progress
from pcseg.io import default_output
from pcseg.io.paths import SCAN_SUFFIXES
from pcseg.prediction.outputs import scans_with_places
from pcseg.survey.remarks import tell_once


def find_labelled(inputs: Sequence[Path], progress: Progress) -> dict[Path, Path]:
    """Each scan, and the subfolder that it was found in.

    In a folder or a pattern, NAME.classified.laz stands for NAME.laz.
    """
    if not inputs:
        raise PcsegError("There is no input. Name a scan or a folder.")
    found: dict[Path, tuple[Path, Path]] = {}
    passed_over = []
    for given in inputs:
        outputs = outputs_in(given)
        try:
            scans = scans_with_places([given])
        except PcsegError:
            if not outputs:
                raise
            scans = {}
        for path, place in (scans | outputs).items():
            if default_output(path) in outputs:
                passed_over.append(f"{path}: passed over for pcseg's output beside it")
            else:
                found.setdefault(path.parent.resolve() / path.name, (path, place))
    tell_once(passed_over, 0, progress)
    return dict(sorted(found.values()))


def outputs_in(given: Path) -> dict[Path, Path]:
    if given.is_file():
        return {}
    pattern = Path(glob.escape(str(given)), "**", "*") if given.is_dir() else given
    return {
        path: path.parent.relative_to(given) if given.is_dir() else Path()
        for path in map(Path, glob.glob(str(pattern), recursive=True))  # noqa: PTH207
        if ".classified." in path.name.lower() and path.suffix.lower() in SCAN_SUFFIXES
    }
