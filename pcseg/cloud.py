"""Points in memory, whatever file they came from."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from pcseg import asprs


@dataclass(frozen=True)
class Cloud:
    """One row per point, in the file's order. What a file does not hold is all zero."""

    xyz: np.ndarray  # (n, 3) float64, C order, in true metres; may hold non-finite values
    return_number: np.ndarray  # uint8
    number_of_returns: np.ndarray  # uint8
    codes: np.ndarray  # the class codes: uint8 from LAS, int32 from other formats
    withheld: np.ndarray  # bool

    @classmethod
    def from_xyz(cls, xyz: np.ndarray) -> Self:
        blank = [np.zeros(len(xyz), dtype) for dtype in (np.uint8, np.uint8, np.uint8, np.bool_)]
        return cls(np.ascontiguousarray(xyz, np.float64), *blank)

    def is_trusted(self, classes: Collection[int] = ()) -> np.ndarray:
        """Which points are neither withheld nor noise. A code among `classes` is no noise."""
        return ~(self.withheld | has_code(self.codes, set(asprs.NOISE) - set(classes)))

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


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
