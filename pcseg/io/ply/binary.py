"""Binary vertices: rows of one size, or, with list properties, rows that must be walked."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import BinaryIO

import numpy as np

from pcseg.core.progress import Advance
from pcseg.io.faults import damaged, wrong_count
from pcseg.io.ply.body import Block, Body, Edit, RaggedBody, gather
from pcseg.io.ply.header import Element, Header
from pcseg.io.streams import (
    BLOCK_BYTES,
    Spans,
    blocks,
    check_rows,
    column,
    read_at,
    read_rows,
    size_of,
    widened,
)


def binary_body(file: BinaryIO, header: Header) -> Body:
    return ListBody(file, header) if _has_lists(header.vertex) else TableBody(file, header)


class TableBody(Body):
    def __init__(self, file: BinaryIO, header: Header) -> None:
        super().__init__(file, header)
        self.start = _skip_to_vertex(file, header)
        sizes = (known.dtype.itemsize for known in self._vertex.properties)
        *self._offsets, self._row_size = accumulate(sizes, initial=0)
        room = size_of(file) - self.start
        check_rows(self._vertex.count, self._row_size, room, alone=header.ends_with_vertex)

    def _rows(self) -> Spans:
        spans = blocks(self._vertex.count, self._row_size)
        return read_rows(self._file, self.start, self._row_size, spans)

    def columns(self, places: Sequence[int]) -> Iterator[tuple[slice, list[np.ndarray]]]:
        wanted = [(self._offsets[place], self._vertex.properties[place].dtype) for place in places]
        for span, rows in self._rows():
            yield span, [column(rows, offset, dtype) for offset, dtype in wanted]

    def write(self, out: BinaryIO, edits: Sequence[Edit], advance: Advance) -> int:
        offsets, row_size = [], self._row_size
        for edit in edits:
            offsets.append(row_size if edit.place is None else self._offsets[edit.place])
            row_size += edit.dtype.itemsize if edit.place is None else 0
        for span, original in self._rows():
            rows = widened(original, row_size)
            for edit, offset in zip(edits, offsets, strict=True):
                old, new = column(rows, offset, edit.dtype), edit.values[span]
                np.copyto(old, new, "unsafe", edit.changed(old, new) if edit.changed else True)
            out.write(rows.data)
            advance(len(rows))
        return self.start + self._vertex.count * self._row_size


class ListBody(RaggedBody):
    def __init__(self, file: BinaryIO, header: Header) -> None:
        super().__init__(file, header)
        self.start = _skip_to_vertex(file, header)
        if self._vertex.count > (most := (size_of(file) - self.start) // _least(self._vertex)):
            raise wrong_count(self._vertex.count, f"at most {most}")

    def _blocks(self) -> Iterator[Block]:
        first = 0
        for edges in _walk(self._file, self._vertex, self.start):
            data = read_at(self._file, edges[0], edges[-1] - edges[0])
            offsets = np.array(edges) - edges[0]
            shape = (-1, len(self._vertex.properties))
            starts, ends = offsets[:-1].reshape(shape).T, offsets[1:].reshape(shape).T
            span = slice(first, first := first + starts.shape[1])
            yield Block(span, np.frombuffer(data, np.uint8), starts, ends)

    def _decode(self, block: Block, place: int) -> np.ndarray:
        dtype = self._vertex.properties[place].dtype
        return column(gather(block.data, block.starts[place], dtype.itemsize), 0, dtype)

    def _encode(self, values: np.ndarray, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        return values.astype(dtype)[:, None].view(np.uint8), np.full(len(values), dtype.itemsize)


def _has_lists(element: Element) -> bool:
    return any(known.length_dtype is not None for known in element.properties)


def _least(element: Element) -> int:
    """The size of a row whose lists are all empty."""
    return sum(
        (p.dtype if p.length_dtype is None else p.length_dtype).itemsize for p in element.properties
    )


def _skip_to_vertex(file: BinaryIO, header: Header) -> int:
    position = header.size
    for element in header.before_vertex:
        if (least_end := position + element.count * _least(element)) > size_of(file):
            raise damaged(f"it is too short for {element.count} rows of {element.name!r}")
        walked = (edges[-1] for edges in _walk(file, element, position))
        position = max(walked, default=position) if _has_lists(element) else least_end
    return position


def _walk(file: BinaryIO, element: Element, position: int) -> Iterator[list[int]]:
    """Yield the offsets between the values of an element, for a block of whole rows at a time."""
    size, edges = size_of(file), [position]
    steps = [(p.dtype.itemsize, p.length_dtype) for p in element.properties]
    for row in range(element.count):
        for item_size, length in steps:
            if length is None:
                position += item_size
            else:
                file.seek(min(position, size))
                order = "big" if length.str[0] == ">" else "little"
                items = int.from_bytes(file.read(length.itemsize), order)  # type: ignore[arg-type]
                position += length.itemsize + items * item_size
            edges.append(position)
        if position > size:
            raise damaged(f"it claims {element.count} rows of {element.name!r}, but holds {row}")
        if position - edges[0] >= BLOCK_BYTES or row + 1 == element.count:
            yield edges
            edges = [position]
