"""The vertices of a PLY file, and the way to edit rows whose lengths differ."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from pcseg.core.progress import Advance
from pcseg.io.ply.header import Header
from pcseg.io.scan import Column


class Edit(NamedTuple):
    place: int | None  # among the vertex properties; None adds one
    dtype: np.dtype
    values: Column
    # Which rows to write, given their old and new values. None stands for every row.
    changed: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None


class Body(ABC):
    start: int  # of the first vertex

    def __init__(self, file: BinaryIO, header: Header) -> None:
        self._file, self._header, self._vertex = file, header, header.vertex

    @abstractmethod
    def columns(self, places: Sequence[int]) -> Iterator[tuple[slice, list[np.ndarray]]]:
        """The values of some vertex properties, a block at a time."""

    @abstractmethod
    def write(self, out: BinaryIO, edits: Sequence[Edit], advance: Advance) -> int:
        """Write the edited vertices; return where they end in the input."""


class Block(NamedTuple):
    span: slice
    data: np.ndarray  # the bytes of whole rows
    starts: np.ndarray  # (properties, rows): where each value lies in the data
    ends: np.ndarray


class RaggedBody(Body):
    """Text, or binary vertices with lists."""

    separator = b""

    @abstractmethod
    def _blocks(self) -> Iterator[Block]: ...

    @abstractmethod
    def _decode(self, block: Block, place: int) -> np.ndarray: ...

    @abstractmethod
    def _encode(self, values: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        """A row of bytes for each value, and how many of them count."""

    def columns(self, places: Sequence[int]) -> Iterator[tuple[slice, list[np.ndarray]]]:
        for block in self._blocks():
            yield block.span, [self._decode(block, place) for place in places]

    def write(self, out: BinaryIO, edits: Sequence[Edit], advance: Advance) -> int:
        end = self.start
        for block in self._blocks():
            out.write(self._edited(block, edits).data)
            end += len(block.data)
            advance(block.starts.shape[1])
        return end

    def _edited(self, block: Block, edits: Sequence[Edit]) -> np.ndarray:
        pool, cuts = [block.data], [np.array([[len(block.data)], [len(block.data)], [0], [0]])]
        for edit in edits:
            values = edit.values[block.span]
            rows: np.ndarray | slice = slice(None)
            if edit.changed and edit.place is not None:
                rows = edit.changed(self._decode(block, edit.place), values)
            encoded, sizes = self._encode(values[rows], edit.dtype)
            if edit.place is None:
                starts = ends = block.ends[-1]
                lead = np.tile(np.frombuffer(self.separator, np.uint8), (len(encoded), 1))
                encoded, sizes = np.hstack([lead, encoded]), sizes + len(self.separator)
            else:
                starts, ends = block.starts[edit.place, rows], block.ends[edit.place, rows]
            sources = sum(map(len, pool)) + np.arange(len(encoded)) * encoded.shape[1]
            cuts.insert(-1, np.stack([starts, ends, sources, sizes]))
            pool.append(encoded.ravel())
        return _splice(np.concatenate(pool), np.hstack(cuts))


def _splice(pool: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Copy the pool up to the last cut, with each range start:end swapped for source:+size."""
    starts, ends, sources, sizes = cuts[:, np.argsort(cuts[0], kind="stable")]
    kept_from = np.concatenate([[0], ends[:-1]])
    origins = np.column_stack([kept_from, sources]).ravel()
    lengths = np.column_stack([starts - kept_from, sizes]).ravel()
    index = np.repeat(origins - (np.cumsum(lengths) - lengths), lengths)
    index += np.arange(len(index))
    return pool.take(index)


def gather(data: np.ndarray, starts: np.ndarray, width: int) -> np.ndarray:
    """The `width` bytes from each start, as rows."""
    padded = np.concatenate([data, np.zeros(width, np.uint8)])
    return np.lib.stride_tricks.sliding_window_view(padded, width)[starts]
