"""Text vertices. NumPy finds the words, so no Python code runs for each point."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from pcseg.io.faults import damaged, wrong_count
from pcseg.io.ply.body import Block, RaggedBody
from pcseg.io.ply.header import Header
from pcseg.io.ply.numbers import parse_numbers
from pcseg.io.streams import BLOCK_BYTES, size_of

MAX_LINE_BYTES = 1 << 20


class _Lines(NamedTuple):
    data: np.ndarray
    starts: np.ndarray  # of each word
    ends: np.ndarray
    bounds: np.ndarray  # line i, not counting blank ones, has the words bounds[i]:bounds[i + 1]


class TextBody(RaggedBody):
    separator = b" "

    def __init__(self, file: BinaryIO, header: Header) -> None:
        super().__init__(file, header)
        skipped = sum(element.count for element in header.before_vertex if element.properties)
        self.start = header.size + sum(len(ls.data) for ls in _lines(file, header.size, skipped))
        shortest_row = 2 * len(self._vertex.properties)
        if self._vertex.count * shortest_row - 1 > size_of(file) - self.start:
            raise wrong_count(self._vertex.count, _count_lines(file, self.start))

    def _blocks(self) -> Iterator[Block]:
        first, end = 0, self.start
        for lines in _lines(self._file, self.start, self._vertex.count):
            span = slice(first, first := first + len(lines.bounds) - 1)
            end += len(lines.data)
            yield self._split(lines, span)
        surplus = _count_lines(self._file, end) if self._header.ends_with_vertex else 0
        if first + surplus != self._vertex.count:
            raise wrong_count(self._vertex.count, first + surplus)

    def _split(self, lines: _Lines, span: slice) -> Block:
        found, least = np.diff(lines.bounds), len(self._vertex.properties)
        self._check_words(found, np.maximum(found, least), span)  # bounds the table below
        edges = [lines.bounds[:-1]]
        for known in self._vertex.properties:
            words = np.array(1)
            if known.length_dtype is not None:
                at = np.minimum(edges[-1], lines.bounds[1:] - 1)
                lengths = parse_numbers(lines.data, lines.starts[at], lines.ends[at], span.start)
                words = 1 + np.nan_to_num(lengths).clip(0, MAX_LINE_BYTES).astype(int)
            edges.append(edges[-1] + words)
        self._check_words(found, edges[-1] - edges[0], span)
        table = np.array(edges)
        return Block(span, lines.data, lines.starts[table[:-1]], lines.ends[table[1:] - 1])

    def _check_words(self, found: np.ndarray, wanted: np.ndarray, span: slice) -> None:
        for row in np.flatnonzero(found != wanted)[:1]:
            raise damaged(
                f"the header claims {self._vertex.count} points, but after {span.start + row} "
                f"comes a line of {found[row]} values instead of {wanted[row]}"
            )

    def _decode(self, block: Block, place: int) -> np.ndarray:
        return parse_numbers(block.data, block.starts[place], block.ends[place], block.span.start)

    def _encode(self, values: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        distinct, which = np.unique(values, return_inverse=True)  # formatting is the slow part
        words = distinct.astype(bytes)
        return words[:, None].view(np.uint8)[which], np.strings.str_len(words)[which]


def _lines(file: BinaryIO, position: int, count: int) -> Iterator[_Lines]:
    """Up to `count` lines that are not blank, a block at a time."""
    while count:
        file.seek(position)
        text, rest = file.read(BLOCK_BYTES // 4), file.readline(MAX_LINE_BYTES)
        if not text:
            return
        if len(rest) == MAX_LINE_BYTES:
            raise damaged("it has a line of over 1 MiB")
        data = np.frombuffer(text + rest, np.uint8)
        edges = np.flatnonzero(np.diff(data > ord(" "), prepend=False, append=False))
        starts, ends = edges[::2], edges[1::2]
        line_ends = np.append(np.flatnonzero(data == ord("\n")) + 1, len(data))
        words_so_far = np.searchsorted(starts, line_ends)
        filled = np.flatnonzero(np.diff(words_so_far, prepend=0))[: min(count, len(data))]
        if not (count := count - len(filled)):
            data = data[: line_ends[filled[-1]]]
        position += len(data)
        yield _Lines(data, starts, ends, np.append(0, words_so_far[filled]))


def _count_lines(file: BinaryIO, position: int) -> int:
    return sum(len(lines.bounds) - 1 for lines in _lines(file, position, size_of(file)))
