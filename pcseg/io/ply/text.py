"""Text vertices. NumPy finds the words, so no Python code runs for each point."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from pcseg.io.faults import Fault, damaged, wrong_count
from pcseg.io.ply.body import Block, RaggedBody, gather
from pcseg.io.ply.header import Header
from pcseg.io.streams import BLOCK_BYTES, size_of

MAX_LINE_BYTES = 1 << 20
MAX_NUMBER_BYTES = 100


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
        edges, last_word = [lines.bounds[:-1]], len(lines.starts) - 1
        for known in self._vertex.properties:
            words = np.array(1)
            if known.length_dtype is not None:
                at = np.minimum(edges[-1], last_word)
                lengths = _numbers(lines.data, lines.starts[at], lines.ends[at], span)
                words = 1 + np.nan_to_num(lengths).clip(0, MAX_LINE_BYTES).astype(int)
            edges.append(edges[-1] + words)
        if (wrong := np.flatnonzero(edges[-1] != lines.bounds[1:])).size:
            row = wrong[0]
            found, wanted = lines.bounds[row + 1] - edges[0][row], edges[-1][row] - edges[0][row]
            raise damaged(
                f"the header claims {self._vertex.count} points, but after {span.start + row} "
                f"comes a line of {found} values instead of {wanted}"
            )
        table = np.array(edges)
        return Block(span, lines.data, lines.starts[table[:-1]], lines.ends[table[1:] - 1])

    def _decode(self, block: Block, place: int) -> np.ndarray:
        return _numbers(block.data, block.starts[place], block.ends[place], block.span)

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


def _numbers(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, span: slice) -> np.ndarray:
    width = int((ends - starts).max(initial=1))
    if width > MAX_NUMBER_BYTES:
        raise damaged(f"it has a number of over {MAX_NUMBER_BYTES} characters")
    letters = gather(data, starts, width) * (np.arange(width) < (ends - starts)[:, None])
    words = letters.view(f"S{width}")[:, 0].tolist()
    unread = iter(words)
    try:
        return np.fromiter(map(float, unread), np.float64, len(words))
    except ValueError:
        row = len(words) - len(list(unread)) - 1
        raise Fault(
            f"point {span.start + row + 1} has {words[row].decode(errors='replace')!r} for a "
            "number. Export the file again, with plain numbers such as 1234.5."
        ) from None
