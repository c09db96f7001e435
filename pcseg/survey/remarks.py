"""Remarks on many files, each made once."""

from collections.abc import Iterable
from pathlib import Path

from pcseg.core.progress import Progress


class Remarks:
    def __init__(self, files: int) -> None:
        self._files = files
        self._paths: dict[str, list[Path]] = {}

    def add(self, path: Path, remarks: Iterable[str]) -> None:
        for remark in remarks:
            self._paths.setdefault(remark.removeprefix(f"{path}: "), []).append(path)

    def tell(self, progress: Progress) -> None:
        for remark, (first, *others) in self._paths.items():
            subject = f"{first} and {len(others):,} more" if others else first
            is_general = others and len(others) + 1 == self._files
            progress.note(f"{f'All {self._files:,} files' if is_general else subject}: {remark}")
