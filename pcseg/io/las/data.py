"""A `laspy.LasData` as a Source, read by the code that reads its file."""

import io
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import laspy
import numpy as np

from pcseg.core.cloud import Cloud, part_spans
from pcseg.core.spill import Spill
from pcseg.io.faults import Fault
from pcseg.io.las import vlr
from pcseg.io.las.header import Header, read_header
from pcseg.io.las.layout import references_in
from pcseg.io.las.unpacking import Unpacker
from pcseg.io.source import Piece, ReadOptions, Source

_NEEDED = (vlr.EXTRA_BYTES, *vlr.CRS_KEYS)


class LasDataSource(Source):
    asprs = True
    has_labels = True

    def __init__(
        self, name: str, data: laspy.LasData, options: ReadOptions, spill: Spill | None
    ) -> None:
        if not isinstance(data, laspy.LasData):
            raise Fault(
                f"it is a {type(data).__name__}. Give a LasData: laspy.read(path), "
                "or laspy.LasData(header, points) for some of a file's points."
            )
        header, self._records = _header_of(data), data.points.array.reshape(-1)
        self._unpack = Unpacker(header, options)
        super().__init__(name, len(self._records), references_in(header, {}), options, spill)

    def _pieces(self) -> Iterator[Piece]:
        return (partial(self._part, span) for span in part_spans(self.count))

    def _part(self, span: slice) -> Cloud:
        records = np.ascontiguousarray(self._records[span])
        return self._unpack(records.view(np.uint8).reshape(-1, records.itemsize))


def _header_of(data: laspy.LasData) -> Header:
    """From a new one, because writing changes laspy's header, and fails for that of COPC."""
    bare = laspy.LasHeader(point_format=data.point_format.id)
    bare.scales, bare.offsets = data.points.scales, data.points.offsets
    bare.global_encoding = data.header.global_encoding
    bare.write_to(block := io.BytesIO())
    records = [
        vlr.Vlr.new(key, record.record_data_bytes())
        for record in (*(data.evlrs or ()), *data.vlrs)
        if (key := (record.user_id.encode(), record.record_id)) in _NEEDED
    ]
    return replace(read_header(block), vlrs=records, point_size=data.point_format.size)
