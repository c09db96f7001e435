"""Where the parts of a file lie: header, points, and the tail of EVLRs and waveforms."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import BinaryIO

from pcseg.io.crs import Reference, from_geokeys, from_wkt
from pcseg.io.crs.resolve import MAX_CRS_BYTES
from pcseg.io.faults import damaged
from pcseg.io.las import vlr
from pcseg.io.las.chunks import Chunk, read_chunks
from pcseg.io.las.compression import Compression
from pcseg.io.las.header import Header, read_header
from pcseg.io.streams import check_rows, read_at, size_of


@dataclass(frozen=True)
class Layout:
    header: Header
    compression: Compression | None
    chunks: list[Chunk]
    points_end: int
    evlrs: list[vlr.Evlr]
    size: int

    @property
    def is_copc(self) -> bool:
        return bool(self.compression and self.header.payloads(vlr.COPC_INFO))


def read_layout(file: BinaryIO) -> Layout:
    header, size = read_header(file), size_of(file)
    compression = Compression.of(header) if header.compressed else None
    if header.evlr_count and header.evlr_start < header.point_start:
        raise damaged("its extended variable-length records lie before the points")
    tail_starts = (
        header.evlr_start if header.evlr_count else 0,
        header.waveform_start if header.has_internal_waveforms else 0,
        compression.index_start if compression and compression.index_count > 0 else 0,
    )
    end = min(start for start in (*tail_starts, size) if start >= header.point_start)
    if compression:
        chunks, end = read_chunks(file, header, end)
        if header.count and not chunks:
            compression = compression.without_chunks()
    else:
        check_rows(header.count, header.point_size, end - header.point_start)
        chunks, end = [], header.point_start + header.count * header.point_size
    evlrs = vlr.read_evlrs(file, header.evlr_start, header.evlr_count, size)
    return Layout(header, compression, chunks, end, evlrs, size)


def stated_references(file: BinaryIO, layout: Layout) -> list[Reference]:
    late = {
        evlr.key: read_at(
            file, evlr.payload_start, min(evlr.end - evlr.payload_start, MAX_CRS_BYTES)
        )
        for evlr in reversed(layout.evlrs)
        if evlr.key in vlr.CRS_KEYS
    }
    return references_in(layout.header, late)


def references_in(header: Header, late: Mapping[vlr.Key, bytes]) -> list[Reference]:
    """What it says about the coordinates, the most trusted first. `late` are the EVLRs."""

    def payload(key: vlr.Key) -> bytes:
        return late.get(key, next(iter(header.payloads(key)), b""))

    wkt, liblas = (
        from_wkt(vlr.c_string(payload(key)).decode(errors="replace"))
        for key in (vlr.WKT, vlr.LIBLAS_WKT)
    )
    keys = from_geokeys(payload(vlr.GEO_KEYS), payload(vlr.GEO_DOUBLES))
    return [wkt, keys, liblas] if header.prefers_wkt else [keys, wkt, liblas]
