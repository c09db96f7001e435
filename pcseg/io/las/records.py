"""The uncompressed point records. LAZ is decoded once, and kept on disk if it is needed again."""

import tempfile
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from pcseg.io.las.decode import decode
from pcseg.io.las.layout import Layout
from pcseg.io.safe import check_space, writing
from pcseg.io.streams import Spans, blocks, read_rows


class Records:
    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self._file, self._header, self._chunks = file, layout.header, layout.chunks
        self._plain = None if self._header.compressed else (file, self._header.point_start)
        self._keep_decoded = False
        self._open_files = ExitStack()

    def close(self) -> None:
        self._open_files.close()

    def expect_second_pass(self) -> None:
        if not self._plain:
            size = self._header.count * self._header.point_size
            fix = "Point TMPDIR at a disk with room for the uncompressed scan."
            check_space(Path(tempfile.gettempdir()), size, fix)
            self._keep_decoded = True

    def stream(self) -> Spans:
        """All records, in the spans that are fastest."""
        if self._plain:
            return self.read(blocks(self._header.count, self._header.point_size))
        decoded = decode(self._file, self._header, self._chunks)
        return self._kept(decoded) if self._keep_decoded else decoded

    def read(self, spans: Iterable[slice]) -> Spans:
        if not self._plain:
            self.expect_second_pass()
            deque(self.stream(), maxlen=0)
        assert self._plain
        return read_rows(*self._plain, self._header.point_size, spans)

    def _kept(self, decoded: Spans) -> Spans:
        with writing(Path(tempfile.gettempdir())), ExitStack() as on_failure:
            spill = on_failure.enter_context(tempfile.TemporaryFile())
            for span, rows in decoded:
                spill.write(rows.data)
                yield span, rows
            spill.flush()
            self._open_files.push(on_failure.pop_all())
        self._plain = (spill, 0)
