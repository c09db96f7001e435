"""The choices that a user has in a prediction."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Literal, get_args

from pcseg.core.errors import PcsegError

Extra = Literal["confidence", "entropy", "probabilities", "height_above_ground"]


@dataclass(frozen=True)
class Options:
    keep: Collection[int] = ()  # more codes to leave as they are
    reclassify_all: bool = False  # relabel the codes that the model cannot predict, too
    write_to: str | None = None  # an extra field for the prediction, in place of the classification
    extras: Collection[Extra] = ()
    prefix: str = ""  # of the extras' names, for files that have other fields of those names
    tile_size: float | None = None  # the longest side of a tile, in metres
    threads: int | None = None
    vegetation_heights: Sequence[float] = ()  # where low and medium vegetation end, in metres
    tta: int = 1  # passes to average, each rotated and shifted
    preview: bool = False  # also draw the result, as the output's name plus .png
    trust: Collection[int] = ()  # codes that their points keep, and that no other point gets
    relabel: Collection[int] = ()  # codes to label anew, though they would be kept
    remap: Mapping[int, int] = field(default_factory=dict, hash=False)  # what to write for a code

    @property
    def keeps_other_codes(self) -> bool:
        """Whether a LAS point keeps a code that is not the model's to give."""
        return not (self.reclassify_all or self.write_to)

    def __post_init__(self) -> None:
        if self.tile_size is not None and not 0 < self.tile_size < float("inf"):
            raise PcsegError(f"The tile size is {self.tile_size}. Give a length above 0 metres.")
        if not set(self.extras) <= set(known := get_args(Extra)):
            raise PcsegError(f"Give extras as a list out of {', '.join(known)}.")
        self._put_codes_in_order()
        self._refuse_contradictions()
        heights = self.vegetation_heights
        if len(heights) and not (len(heights) == 2 and 0 <= heights[0] <= heights[1] < 1000):
            raise PcsegError("--vegetation-heights takes two rising heights in metres, as 0.5,1.5.")
        if not 1 <= self.tta <= 64:
            raise PcsegError(f"--tta {self.tta}: give 1 to 64 passes.")
        if self.write_to == "":
            raise PcsegError("--write-to needs the name of a field.")
        if self.threads is not None and not 1 <= self.threads <= 1024:
            raise PcsegError(f"{self.threads} threads cannot be used. Give 1 to 1024.")

    def _put_codes_in_order(self) -> None:
        """So that options that mean the same are equal."""
        for name in "keep", "trust", "relabel":
            if not _are_codes(codes := getattr(self, name)):
                raise PcsegError(f"Give {name} as a list of class codes, such as [2, 6].")
            object.__setattr__(self, name, tuple(sorted(set(map(int, codes)))))
        if not (
            isinstance(self.remap, Mapping) and _are_codes([*self.remap, *self.remap.values()])
        ):
            raise PcsegError("Give remap as a dict from code to code, such as {3: 1, 4: 1}.")
        remap = {int(old): int(new) for old, new in sorted(self.remap.items()) if old != new}
        object.__setattr__(self, "remap", remap)

    def _refuse_contradictions(self) -> None:
        for option, kept in ("--keep", self.keep), ("--trust", self.trust):
            for code in sorted(set(kept) & set(self.relabel)):
                raise PcsegError(f"{option} and --relabel both name {code}. Drop it from one.")
        for old, new in self.remap.items():
            if (old in self.trust) != (new in self.trust):
                raise PcsegError(
                    f"--remap {old}={new} would change which points have the trusted code "
                    f"{old if old in self.trust else new}. Trust both codes, or neither."
                )
            if old in self.keep:
                raise PcsegError(f"--keep and --remap both name {old}. Drop it from one.")


def _are_codes(codes: object) -> bool:
    return isinstance(codes, Collection) and all(
        isinstance(code, Integral) and 0 <= int(code) < 2**31 for code in codes
    )
