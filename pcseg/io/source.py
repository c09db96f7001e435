"""Points to read, from a file or from memory, which come out upright and in true metres."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.core.parallel import map_ahead
from pcseg.core.progress import Advance, unobserved
from pcseg.core.spill import Spill
from pcseg.io.crs import Reference, resolve
from pcseg.io.crs.axes import AXES, Axis, upright
from pcseg.io.crs.centres import Centre, Centres, find_centre, shared_centres
from pcseg.io.crs.metres import needs_projecting, refuse_plain_degrees, to_metres
from pcseg.io.faults import Fault, reading
from pcseg.model.card import Card

_SAMPLE_POINTS = 10_000

Piece = Callable[[], Cloud]  # any thread can call it to unpack some points, in their own units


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


def whole_numbers(values: np.ndarray, dtype: np.dtype, otherwise: int) -> np.ndarray:
    if np.can_cast(values.dtype, dtype):
        return values
    with np.errstate(invalid="ignore"):
        cast = values.astype(dtype)
        return np.where(cast == values, cast, otherwise)


class Source(ABC):
    """Its `name` is the path of a file, or else what messages call the points."""

    asprs: bool  # whether its codes follow the LAS convention
    has_labels: bool

    def __init__(
        self,
        name: Path | str,
        count: int,
        stated: list[Reference],
        options: ReadOptions,
        spill: Spill | None,
    ) -> None:
        self.name, self.count = name, count
        self.spill, self._owns_spill = spill or Spill(options.temp_dir), spill is None
        self.up, self._shared_centres = options.up, dict(options.centres)
        path = name if isinstance(name, Path) else None
        reference, self.notes = resolve(path, stated, options.units, options.crs)
        self.reference = replace(reference, depth=False) if self.up else reference

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._owns_spill:
            self.spill.close()

    def read(self, advance: Advance = unobserved) -> Cloud:
        """All the points at once."""
        return Cloud.concatenate(list(self.map_parts(_whole, None, advance)))

    def parts(self, advance: Advance = unobserved) -> Iterator[Cloud]:
        return self.map_parts(_whole, 1, advance)

    def map_parts[Result](
        self,
        use: Callable[[Cloud], Result],
        threads: int | None = None,
        advance: Advance = unobserved,
    ) -> Iterator[Result]:
        """Call `use` for each run of points, on any thread. There is at least one run."""

        def convert(piece: Piece) -> tuple[int, np.ndarray, Result]:
            cloud = upright(piece(), self.up)
            sample = self._sample_of(cloud)
            to_metres(cloud.xyz, self.reference, centre)
            return len(cloud), sample, use(cloud)

        with reading(self.name):
            centre, samples = self.centre(), []
            for count, sample, result in map_ahead(convert, self._pieces(), threads):
                samples.append(sample)
                advance(count)
                yield result
            self._rest()
            refuse_plain_degrees(np.concatenate(samples), self.reference)

    def _rest(self) -> None:  # noqa: B027
        """Called after each pass over the points."""

    @cached_property
    def own_centre(self) -> Centre | None:
        """The whole degree that the scan lies at, if it may have to be projected."""
        if not (self.reference.is_angular or self.reference.wide):
            return None
        with reading(self.name):
            if (corners := self._stated_corners()) is not None:
                with suppress(Fault):
                    low, high = (find_centre(xy[None], self.reference) for xy in corners)
                    if low and low == high:  # which saves a pass
                        return low
            self.expect_second_pass()
            samples = [self._sample_of(upright(piece(), self.up)) for piece in self._pieces()]
            return find_centre(np.concatenate(samples)[:, :2], self.reference)

    def _stated_corners(self) -> np.ndarray | None:
        """A row of the least x and y and one of the most, as a header gives them."""
        return None

    def _sample_of(self, cloud: Cloud) -> np.ndarray:
        return cloud.xyz[:: self.count // _SAMPLE_POINTS + 1].copy()

    def centre(self) -> Centre | None:
        """What the scan is projected about, if it is."""
        if not (own := self.own_centre):
            return None
        centre = self._shared_centres.get(own, own)
        return centre if needs_projecting(self.reference, centre) else None

    def expect_second_pass(self) -> None:  # noqa: B027
        """Lets a format that is slow to decode keep what it decodes."""

    @abstractmethod
    def _pieces(self) -> Iterator[Piece]:
        """At least one, of about `PART_POINTS` at most."""
