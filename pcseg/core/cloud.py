"""Points in memory, whatever file they came from."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from pcseg.core.errors import PcsegError

PART_POINTS = 1 << 19  # the most points that are read or sorted at once
NO_CODE = -1  # for a label that is no whole number, such as NaN

_STANDARD = ("xyz", "return_number", "number_of_returns", "codes", "withheld")
_VOUCHED_FOR = "\0vouched for"  # no file's field has this name


@dataclass(frozen=True)
class Cloud:
    """One row per point, in the file's order. What a file does not hold is all zero."""

    xyz: np.ndarray  # (n, 3) float64, C order, in true metres; may hold non-finite values
    return_number: np.ndarray  # uint8
    number_of_returns: np.ndarray  # uint8
    codes: np.ndarray  # the class codes: uint8 from LAS, int32 from other formats
    withheld: np.ndarray  # bool
    fields: Mapping[str, np.ndarray] = field(default_factory=dict)  # those asked for, such as red

    @classmethod
    def from_xyz(cls, xyz: np.ndarray) -> Self:
        xyz = np.asarray(xyz)
        if xyz.ndim != 2 or xyz.shape[1] != 3 or xyz.dtype.kind not in "fiu":
            raise PcsegError(f"Give points as (n, 3) numbers, not as {xyz.shape} {xyz.dtype}.")
        blank = [np.zeros(len(xyz), dtype) for dtype in (np.uint8, np.uint8, np.uint8, np.bool_)]
        return cls.from_columns([np.ascontiguousarray(xyz, np.float64), *blank], ())

    @classmethod
    def from_columns(cls, columns: Iterable[np.ndarray], field_names: Iterable[str]) -> Self:
        xyz, number, total, codes, withheld, *rest = columns
        return cls(xyz, number, total, codes, withheld, dict(zip(field_names, rest, strict=True)))

    @classmethod
    def concatenate(cls, clouds: Sequence[Self]) -> Self:
        """A field that some lack is NaN there."""
        if len(clouds) == 1:
            return clouds[0]
        names = list({name: None for cloud in clouds for name in cloud.fields})
        columns = [[getattr(cloud, name) for cloud in clouds] for name in _STANDARD]
        columns += [[cloud.field_or_nan(name) for cloud in clouds] for name in names]
        return cls.from_columns(map(np.concatenate, columns), names)

    def checked(self) -> Self:
        """A caller's own cloud, in the types that the kernels rely on."""
        xyz, *rest = self.from_xyz(self.xyz).xyz, *map(np.asarray, self.columns[1:])
        types = [np.uint8, np.uint8, np.uint8 if rest[2].dtype == np.uint8 else np.int32, np.bool_]
        for name, column in zip([*_STANDARD[1:], *self.fields], rest, strict=True):
            if column.shape != (len(xyz),) or column.dtype.kind not in "fiub":
                raise PcsegError(f"The cloud's {name} must be {len(xyz):,} numbers, one a point.")
        rest[: len(types)] = map(np.ascontiguousarray, rest, types, strict=False)
        return self.from_columns([xyz, *rest], self.fields)

    @property
    def columns(self) -> list[np.ndarray]:
        return [*(getattr(self, name) for name in _STANDARD), *self.fields.values()]

    @property
    def bounds(self) -> np.ndarray:
        """The least and the most of x, y and z. Infinite if no point is finite."""
        axes = np.ascontiguousarray(self.xyz.T)
        axes = axes.compress(np.isfinite(axes).all(axis=0), axis=1)
        return np.array([axes.min(axis=1, initial=np.inf), axes.max(axis=1, initial=-np.inf)])

    @property
    def vouched_for(self) -> np.ndarray:
        """Which points have a class that nothing may overrule."""
        return self.fields.get(_VOUCHED_FOR, np.zeros(len(self), np.bool_))

    def vouching_for(self, codes: Collection[int]) -> Self:
        if not codes:
            return self
        return replace(self, fields={**self.fields, _VOUCHED_FOR: has_code(self.codes, codes)})

    def field_or_nan(self, name: str) -> np.ndarray:
        return self.fields[name] if name in self.fields else np.full(len(self), np.nan, np.float32)

    def is_usable(self, noise: Iterable[int]) -> np.ndarray:
        """Which points are not withheld, and have none of the codes of `noise`."""
        return ~(self.withheld | has_code(self.codes, noise))

    def sample(self, share: float) -> Self:
        """About this share of the points. Even steps would fall in with a scanner's pattern."""
        count = min(len(self), int(np.ceil(len(self) * share)))
        jitter = np.random.default_rng(0).random(count) * (count < len(self))
        return self[((np.arange(count) + jitter) * (len(self) / max(count, 1))).astype(np.intp)]

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        if isinstance(rows, slice):
            return self.from_columns((column[rows] for column in self.columns), self.fields)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
        # Several times quicker than indexing.
        return self.from_columns((column.take(rows, 0) for column in self.columns), self.fields)


def part_spans(count: int) -> Iterator[slice]:
    """At least one."""
    return (slice(first, first + PART_POINTS) for first in range(0, max(count, 1), PART_POINTS))


def joined_bounds(bounds: Iterable[np.ndarray]) -> np.ndarray:
    least, most = np.stack(list(bounds), axis=1)
    return np.array([least.min(axis=0), most.max(axis=0)])


def count_codes(codes: np.ndarray) -> dict[int, int]:
    """How many points have each code, in order of code."""
    if codes.dtype == np.uint8:  # no sort needed
        return {code: int(count) for code, count in enumerate(np.bincount(codes)) if count}
    return dict(zip(*(part.tolist() for part in np.unique(codes, return_counts=True)), strict=True))


def has_code(codes: np.ndarray, wanted: Iterable[int]) -> np.ndarray:
    """For a few codes, many times faster than `np.isin`."""
    found = np.zeros(len(codes), np.bool_)
    for code in wanted:
        found |= codes == code
    return found
