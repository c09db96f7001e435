"""The end of a run in which some files were bad."""

from collections.abc import Mapping
from pathlib import Path

from pcseg.core.errors import PcsegError


def raise_failures(failed: Mapping[Path, str], files: int) -> None:
    if failed:
        causes = "".join(f"\n  {cause}" for cause in dict.fromkeys(failed.values()))
        raise PcsegError(f"{len(failed):,} of {files:,} files failed:{causes}")
