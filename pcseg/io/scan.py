"""What every format has in common: units, checks, companions and the atomic write."""

import filecmp
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, ClassVar, Self, TypeVar

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.core.parallel import map_ahead
from pcseg.core.progress import Advance, unobserved
from pcseg.core.safe import LastLook, atomic_write, check_space, check_writable, writing
from pcseg.core.spill import Joined, Spill
from pcseg.io.crs import Reference, resolve
from pcseg.io.crs.axes import AXES, Axis, upright
from pcseg.io.crs.centres import Centre, Centres, find_centre, shared_centres
from pcseg.io.crs.metres import needs_projecting, refuse_plain_degrees, to_metres
from pcseg.io.crs.wkt import identify
from pcseg.io.faults import Fault, reading
from pcseg.io.paths import COMPANION_SUFFIXES, companion
from pcseg.io.streams import blocks
from pcseg.model.card import Card

NO_CODE = -1  # for a label that is no whole number, such as NaN

_SAMPLE_POINTS = 10_000

Result = TypeVar("Result")
Column = np.ndarray | Joined
Codes = Column | None
Fields = Mapping[str, Column]
FieldTypes = Mapping[str, np.dtype]
Piece = Callable[[], Cloud]  # any thread can call it to unpack some points, in the file's units


@dataclass(frozen=True)
class ReadOptions:
    units: str | None = None
    crs: str | None = None
    label_field: str | None = None
    temp_dir: Path | None = None  # for what does not fit in memory; default: the system's
    fields: tuple[str, ...] = ()  # to read into `Cloud.fields`, where the file has them
    up: Axis | None = None  # default: z, unless the CRS or the cloud's shape says otherwise
    columns: str | None = None  # of a text table, such as "id,x,y,z"
    centres: Centres = ()  # set by `for_survey`

    def __post_init__(self) -> None:
        if self.up not in (None, *AXES):
            raise PcsegError(f"--up {self.up}: give x, y or z.")
        if not isinstance(self.columns, str | None):
            raise PcsegError('Give columns as one text, such as "id,x,y,z".')
        if self.temp_dir is not None:
            object.__setattr__(self, "temp_dir", folder := Path(self.temp_dir))
            if not folder.is_dir():
                raise PcsegError(f"{folder}: there is no such folder. Give another --temp-dir.")

    def for_model(self, card: Card) -> Self:
        return replace(self, fields=tuple(field.name for field in card.fields))

    def for_survey(self, centres: Iterable[Centre | None]) -> Self:
        """Given the `own_centre` of each scan, lets neighbours come out in the same metres."""
        return replace(self, centres=shared_centres(filter(None, centres)))


def _whole(cloud: Cloud) -> Cloud:
    return cloud


def extremes(codes: Column) -> list[int]:
    parts = (codes[span] for span in blocks(len(codes), 1))
    return [int(extreme) for part in parts for extreme in (part.min(), part.max())]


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
    """An open scan, which can be read in parts and copied with other labels."""

    asprs: ClassVar[bool]
    output_suffixes: ClassVar[tuple[str, ...]]
    has_labels: bool

    def __init__(
        self,
        path: Path,
        file: BinaryIO,
        count: int,
        stated: list[Reference],
        options: ReadOptions,
        spill: Spill | None,
    ) -> None:
        self.path, self.count, self._file = path, count, file
        self.spill, self._owns_spill = spill or Spill(options.temp_dir), spill is None
        self.up, self._shared_centres = options.up, dict(options.centres)
        reference, self.notes = resolve(path, stated, options.units, options.crs)
        self._reference = replace(reference, depth=False) if self.up else reference

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()
        if self._owns_spill:
            self.spill.close()

    def describe(self) -> dict[str, str]:
        return {
            "format": self._format_name(),
            "units": self._reference.describe_units(),
            "CRS": self._reference.name or "none",
            "fields": ", ".join(self._field_names()),
        }

    def read(self, advance: Advance = unobserved) -> Cloud:
        """All the points at once."""
        return Cloud.concatenate(list(self.map_parts(_whole, None, advance)))

    def parts(self, advance: Advance = unobserved) -> Iterator[Cloud]:
        return self.map_parts(_whole, 1, advance)

    def map_parts(
        self,
        use: Callable[[Cloud], Result],
        threads: int | None = None,
        advance: Advance = unobserved,
    ) -> Iterator[Result]:
        """Call `use` for each run of points, on any thread. There is at least one run."""

        def convert(piece: Piece) -> tuple[int, np.ndarray, Result]:
            cloud = upright(piece(), self.up)
            sample = self._sample_of(cloud)
            to_metres(cloud.xyz, self._reference, centre)
            return len(cloud), sample, use(cloud)

        with reading(self.path):
            centre, samples = self._centre(), []
            for count, sample, result in map_ahead(convert, self._pieces(), threads):
                samples.append(sample)
                advance(count)
                yield result
            refuse_plain_degrees(np.concatenate(samples), self._reference)

    def frame(self) -> str:
        """The same for scans whose metres are comparable. Empty with no real CRS."""
        with reading(self.path):
            identity, centre = identify(self._reference.definition), self._centre()
        return identity and f"{identity} {centre}"

    def stated_bounds(self) -> np.ndarray | None:
        """The least x and y and the most, in metres, if the header has them and they seem right."""
        with reading(self.path):
            if (corners := self._stated_corners()) is None or self._centre():
                return None
        return corners.ravel() * self._reference.xy.metres

    @cached_property
    def own_centre(self) -> Centre | None:
        """The whole degree that the scan lies at, if it may have to be projected."""
        if not (self._reference.is_angular or self._reference.wide):
            return None
        with reading(self.path):
            if (corners := self._stated_corners()) is not None:
                with suppress(Fault):
                    low, high = (find_centre(xy[None], self._reference) for xy in corners)
                    if low and low == high:  # which saves a pass
                        return low
            self.expect_second_pass()
            samples = [self._sample_of(upright(piece(), self.up)) for piece in self._pieces()]
            return find_centre(np.concatenate(samples)[:, :2], self._reference)

    def _stated_corners(self) -> np.ndarray | None:
        """As `stated_bounds`, but as two rows and in the file's units."""
        return None

    def _sample_of(self, cloud: Cloud) -> np.ndarray:
        return cloud.xyz[:: self.count // _SAMPLE_POINTS + 1].copy()

    def _centre(self) -> Centre | None:
        """What the scan is projected about, if it is."""
        if not (own := self.own_centre):
            return None
        centre = self._shared_centres.get(own, own)
        return centre if needs_projecting(self._reference, centre) else None

    def expect_second_pass(self) -> None:  # noqa: B027
        """Lets a format that is slow to decode keep what it decodes."""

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
    def _pieces(self) -> Iterator[Piece]:
        """At least one, of about `PART_POINTS` at most."""

    @abstractmethod
    def _prepare(self, target: Path, codes: Collection[int], fields: FieldTypes) -> int:
        """Check that the format can take these codes and fields; estimate the output's size."""

    @abstractmethod
    def _write(
        self, target: Path, out: BinaryIO, codes: Codes, fields: Fields, advance: Advance
    ) -> None: ...
