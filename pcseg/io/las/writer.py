"""Copy a file around new point records, and move the offsets that must move."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pcseg.io.faults import Fault
from pcseg.io.las import encode, vlr
from pcseg.io.las.chunks import Chunk, batches
from pcseg.io.las.compression import Compression
from pcseg.io.las.copc import Octree
from pcseg.io.las.extra import with_fields
from pcseg.io.las.header import COMPRESSED
from pcseg.io.las.layout import Layout
from pcseg.io.scan import FieldTypes
from pcseg.io.streams import blocks, copy_range

RowSource = Callable[[Iterable[slice]], Iterator[np.ndarray]]
_LIKELY_COMPRESSION = 4


class Writer:
    """Plans the output when made, so that whatever is impossible shows before any work."""

    def __init__(self, file: BinaryIO, source: Layout, target: Path, fields: FieldTypes) -> None:
        if fields and any(evlr.key == vlr.EXTRA_BYTES for evlr in source.evlrs):
            raise Fault("it describes its extra bytes after the points. Ask for no extra fields.")
        self._file, self._source = file, source
        self._octree: Octree | None = None
        self._dropped: list[vlr.Evlr] = []
        header = with_fields(source.header, fields)
        vlrs, format_byte = header.vlrs, header.point_format
        if target.suffix.lower() == ".laz":
            compression, self._counts = encode.plan(header, source.compression, source.chunks)
            vlrs = vlr.with_payload(vlrs, vlr.LASZIP, bytes(compression))
            format_byte = header.format_byte if header.compressed else format_byte | COMPRESSED
            self._octree = Octree(file, source) if source.is_copc else None
        elif header.compressed:
            vlrs = [record for record in vlrs if record.key not in (vlr.LASZIP, vlr.COPC_INFO)]
            self._dropped = [evlr for evlr in source.evlrs if evlr.key == vlr.COPC_HIERARCHY]
        self.header = replace(header, vlrs=vlrs, format_byte=format_byte)

    def likely_size(self) -> int:
        old, new = self._source.header, self.header
        stored = self._source.points_end - old.point_start
        points = new.count * new.point_size
        if new.compressed:
            added = new.count * (new.point_size - old.point_size)
            points = added + (stored if old.compressed else stored // _LIKELY_COMPRESSION)
        return self._source.size - stored + points

    def write(self, out: BinaryIO, rows_of: RowSource) -> None:
        out.seek(self.header.point_start)
        chunks = self._write_points(out, rows_of)
        moved = self._copy_tail(out)
        vlrs, evlr_count = self.header.vlrs, self.header.evlr_count - len(self._dropped)
        if self._octree:
            vlrs = vlr.with_payload(vlrs, vlr.COPC_INFO, self._octree.rewrite(out, chunks, moved))
        if self.header.compressed:
            compression = Compression.of(self.header)
            compression = compression._replace(index_start=moved(compression.index_start))
            vlrs = vlr.with_payload(vlrs, vlr.LASZIP, bytes(compression))
        header = replace(
            self.header,
            vlrs=vlrs,
            waveform_start=moved(self.header.waveform_start),
            evlr_start=moved(self.header.evlr_start) if evlr_count or not self._dropped else 0,
            evlr_count=evlr_count,
        )
        out.seek(0)
        out.write(bytes(header))

    def _write_points(self, out: BinaryIO, rows_of: RowSource) -> list[Chunk]:
        header = self.header
        if not header.compressed:
            for rows in rows_of(blocks(header.count, header.point_size)):
                out.write(rows.data)
            return []
        planned = list(batches(self._counts, header.point_size))
        batched = zip(rows_of(span for span, _ in planned), (n for _, n in planned), strict=True)
        return encode.encode(out, header, batched)

    def _copy_tail(self, out: BinaryIO) -> Callable[[int], int]:
        """Copy what follows the points; return a map from its old offsets to the new."""
        source = self._source
        shift, start = out.tell() - source.points_end, source.points_end
        for evlr in self._dropped:
            copy_range(self._file, start, evlr.start, out)
            start = evlr.end
        copy_range(self._file, start, source.size, out)

        def moved(offset: int) -> int:
            if not source.points_end <= offset <= source.size:
                return offset
            return offset + shift - sum(e.end - e.start for e in self._dropped if e.start < offset)

        return moved
