"""What every format has in common: units, checks, companions and the atomic write."""

import filecmp
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, ClassVar, Self

import numpy as np

from pcseg.cloud import Cloud
from pcseg.errors import PcsegError
from pcseg.io.crs import Reference, resolve, to_metres
from pcseg.io.faults import Fault, reading
from pcseg.io.paths import COMPANION_SUFFIXES, companion
from pcseg.io.safe import atomic_write, check_space, check_writable, writing

NO_CODE = -1  # for a label that is no whole number, such as NaN

Advance = Callable[[int], None]
Codes = np.ndarray | None
Fields = Mapping[str, np.ndarray]
FieldTypes = Mapping[str, np.dtype]


@dataclass(frozen=True)
class ReadOptions:
    units: str | None = None
    crs: str | None = None
    label_field: str | None = None


def _unobserved(points: int) -> None:
    """The default progress callback."""


def extremes(codes: np.ndarray) -> tuple[int, ...]:
    return (int(codes.min()), int(codes.max())) if len(codes) else ()


def whole_numbers(values: np.ndarray, dtype: np.dtype, otherwise: int) -> np.ndarray:
    if np.can_cast(values.dtype, dtype):
        return values
    with np.errstate(invalid="ignore"):
        cast = values.astype(dtype)
        return np.where(cast == values, cast, otherwise)


def check_fillable(name: str, present: np.dtype | None, wanted: np.dtype) -> None:
    """`present` is None for a field that is not one plain number."""
    if present is None or not np.can_cast(wanted, present):
        raise Fault(
            f"its field {name!r} cannot hold {wanted} values. "
            "Give the new field another name, with --write-to or --field-prefix."
        )


class Scan(ABC):
    """An open scan, which can be read into a Cloud and copied with other labels."""

    asprs: ClassVar[bool]
    output_suffixes: ClassVar[tuple[str, ...]]
    has_labels: bool

    def __init__(
        self, path: Path, file: BinaryIO, count: int, stated: list[Reference], options: ReadOptions
    ) -> None:
        self.path, self.count, self._file = path, count, file
        self._reference, self.notes = resolve(path, stated, options.units, options.crs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()

    def describe(self) -> dict[str, str]:
        return {
            "format": self._format_name(),
            "units": self._reference.describe_units(),
            "CRS": self._reference.name or "none",
            "fields": ", ".join(self._field_names()),
        }

    def read(self, advance: Advance = _unobserved) -> Cloud:
        with reading(self.path):
            cloud = self._read(advance)
            to_metres(cloud.xyz, self._reference)
        return cloud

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
        self, target: Path, codes: Codes, fields: Fields, advance: Advance = _unobserved
    ) -> None:
        """Copy the scan with these codes (None keeps the present ones) and extra fields."""
        columns = [*fields.values()] if codes is None else [codes, *fields.values()]
        if any(values.shape != (self.count,) for values in columns):
            raise ValueError(f"{self.path} needs {self.count} values in each column")
        self._check_target(target)
        with reading(self.path), atomic_write(target) as out, ExitStack() as copies:
            self._write(target, out, codes, fields, advance)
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
    def _read(self, advance: Advance) -> Cloud:
        """The points, in the file's own units."""

    @abstractmethod
    def _prepare(self, target: Path, codes: Collection[int], fields: FieldTypes) -> int:
        """Check that the format can take these codes and fields; estimate the output's size."""

    @abstractmethod
    def _write(
        self, target: Path, out: BinaryIO, codes: Codes, fields: Fields, advance: Advance
    ) -> None: ...
