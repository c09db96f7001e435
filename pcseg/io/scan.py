"""What every file format has in common: checks, companions and the atomic write."""

import filecmp
import shutil
from abc import abstractmethod
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, ClassVar

import numpy as np

from pcseg.core.errors import PcsegError
from pcseg.core.progress import Advance, unobserved
from pcseg.core.safe import LastLook, atomic_write, check_space, check_writable, writing
from pcseg.core.spill import Joined, Spill
from pcseg.io.crs import Reference
from pcseg.io.crs.wkt import identify
from pcseg.io.faults import Fault, reading
from pcseg.io.paths import COMPANION_SUFFIXES, companion
from pcseg.io.resting import RestingFile
from pcseg.io.source import ReadOptions, Source
from pcseg.io.streams import blocks

Column = np.ndarray | Joined
Codes = Column | None
Fields = Mapping[str, Column]
FieldTypes = Mapping[str, np.dtype]


def extremes(codes: Column) -> list[int]:
    parts = (codes[span] for span in blocks(len(codes), 1))
    return [int(extreme) for part in parts for extreme in (part.min(), part.max())]


def check_fillable(name: str, present: np.dtype | None, wanted: np.dtype) -> None:
    """`present` is None for a field that is not one plain number."""
    if present is None or not np.can_cast(wanted, present):
        raise Fault(
            f"its field {name!r} cannot hold {wanted} values. "
            "Give the new field another name, with --write-to or --field-prefix."
        )


class Scan(Source):
    """An open scan, which can be read in parts and copied with other labels."""

    output_suffixes: ClassVar[tuple[str, ...]]

    def __init__(
        self,
        path: Path,
        file: BinaryIO,
        count: int,
        stated: list[Reference],
        options: ReadOptions,
        spill: Spill | None,
    ) -> None:
        self.path, self._file = path, file
        super().__init__(path, count, stated, options, spill)

    def close(self) -> None:
        self._file.close()
        super().close()

    def _rest(self) -> None:
        if isinstance(raw := getattr(self._file, "raw", None), RestingFile):
            raw.rest()

    def describe(self) -> dict[str, str]:
        return {
            "format": self._format_name(),
            "units": self.reference.describe_units(),
            "CRS": self.reference.name or "none",
            "fields": ", ".join(self._field_names()),
        }

    def frame(self) -> str:
        """The same for scans whose metres are comparable. Empty with no real CRS."""
        with reading(self.path):
            identity, centre = identify(self.reference.definition), self.centre()
        return identity and f"{identity} {centre}"

    def stated_bounds(self) -> np.ndarray | None:
        """The least x and y and the most, in metres, if the header has them and they seem right."""
        with reading(self.path):
            if (corners := self._stated_corners()) is None or self.centre():
                return None
        return corners.ravel() * self.reference.xy.metres

    def check_output(
        self, target: Path, *, overwrite: bool, codes: Collection[int], fields: FieldTypes
    ) -> None:
        """Raise now whatever can be known to stop `write` later."""
        self._check_target(target)
        check_writable(target, overwrite=overwrite)
        if (stale := companion(target, ".prj")) and not companion(self.path, ".prj"):
            raise PcsegError(
                f"{stale}: would give the output a CRS that is not the input's. "
                "Remove it, or give the output another name."
            )
        with reading(self.path):
            needed = self._prepare(target, codes, {n: np.dtype(t) for n, t in fields.items()})
            for source, copy in self._companions(target):
                check_writable(copy, overwrite=overwrite)
                needed += source.stat().st_size
            check_space(target.parent, needed, "Make room, or write to another disk with -o.")

    def write(
        self,
        target: Path,
        codes: Codes,
        fields: Fields,
        advance: Advance = unobserved,
        last_look: LastLook | None = None,
    ) -> None:
        """Copy the scan with these codes (None keeps the present ones) and extra fields."""
        columns = [*fields.values()] if codes is None else [codes, *fields.values()]
        if any(len(values) != self.count for values in columns):
            raise ValueError(f"{self.path} needs {self.count} values in each column")
        self._check_target(target)
        with reading(self.path), atomic_write(target, last_look) as out, ExitStack() as copies:
            self._write(target, out, codes, fields, advance)
            self._rest()
            out.flush()  # a full disk must show before any companion is in place
            for source, copy in self._companions(target):
                with source.open("rb") as original:
                    shutil.copyfileobj(original, copies.enter_context(atomic_write(copy)))

    def _check_target(self, target: Path) -> None:
        with writing(target):
            if target.exists() and self.path.exists() and target.samefile(self.path):
                raise PcsegError(f"{target}: is the input itself. Give the output another name.")
        if target.suffix.lower() not in self.output_suffixes:
            allowed = " or ".join(self.output_suffixes)
            raise PcsegError(f"{target}: the output of {self.path.name} must end in {allowed}.")

    def _companions(self, target: Path) -> list[tuple[Path, Path]]:
        """Each companion that is not beside the target yet, and its path there."""
        found = filter(None, (companion(self.path, suffix) for suffix in COMPANION_SUFFIXES))
        pairs = ((source, target.with_suffix(source.suffix)) for source in found)
        return [(a, b) for a, b in pairs if not (b.is_file() and filecmp.cmp(a, b))]

    @abstractmethod
    def _format_name(self) -> str: ...

    @abstractmethod
    def _field_names(self) -> list[str]: ...

    @abstractmethod
    def number_fields(self) -> list[str]:
        """Those that `ReadOptions.fields` can name."""

    @abstractmethod
    def _prepare(self, target: Path, codes: Collection[int], fields: FieldTypes) -> int:
        """Check that the format can take these codes and fields; estimate the output's size."""

    @abstractmethod
    def _write(
        self, target: Path, out: BinaryIO, codes: Codes, fields: Fields, advance: Advance
    ) -> None: ...
