"""The uncompressed point records. LAZ is decoded once, and spilled if it is needed again."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import BinaryIO, cast

import numpy as np

from pcseg.core.cloud import PART_POINTS
from pcseg.core.spill import Joined, Spill
from pcseg.io.las.decode import decode
from pcseg.io.las.layout import Layout
from pcseg.io.streams import Spans, blocks, read_at, read_rows

_SPOT_CHECKS = 64


class Records:
    def __init__(self, file: BinaryIO, layout: Layout, spill: Spill) -> None:
        self._file, self._layout, self._header = file, layout, layout.header
        self._spill, self._keep_decoded = spill, False
        self._decoded: Joined | None = None

    def expect_second_pass(self) -> None:
        if self._header.compressed and not self._keep_decoded:
            self._spill.expect(self._header.count * self._header.point_size)
            self._keep_decoded = True

    def stream(self) -> Iterator[np.ndarray]:
        """All records, in runs of `PART_POINTS` at most."""
        if self._header.compressed and self._decoded is None:
            return self._decode()
        count, size = self._header.count, self._header.point_size
        return (rows for _, rows in self.read(blocks(count, size, PART_POINTS * min(size, 64))))

    def read(self, spans: Iterable[slice]) -> Spans:
        if not self._header.compressed:
            return read_rows(self._file, self._header.point_start, self._header.point_size, spans)
        if self._decoded is None:
            self.expect_second_pass()
            deque(self._decode(), maxlen=0)
        decoded = cast(Joined, self._decoded)
        return ((span, decoded[span]) for span in spans)

    def spot_check(self) -> np.ndarray:
        """A few records from all over the file. A LAZ chunk starts with an uncompressed one."""
        header, size = self._header, self._header.point_size
        starts = (
            [chunk.start for chunk in self._layout.chunks]
            if header.compressed
            else range(header.point_start, header.point_start + header.count * size, size)
        )
        chosen = starts[:: len(starts) // _SPOT_CHECKS + 1]
        data = b"".join(read_at(self._file, start, size) for start in chosen)
        return np.frombuffer(data, np.uint8).reshape(-1, size)

    def _decode(self) -> Iterator[np.ndarray]:
        kept = [self._spill.put(np.empty((0, self._header.point_size), np.uint8))]
        for _, rows in decode(self._file, self._layout):
            # First, so that other threads are at work while this one writes.
            yield from np.array_split(rows, -(-len(rows) // PART_POINTS))
            kept += [self._spill.put(rows)] if self._keep_decoded else []
        self._decoded = Joined(kept) if self._keep_decoded else None
