"""A LAS, LAZ or COPC file as a Scan."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pcseg.cloud import Cloud
from pcseg.errors import PcsegError
from pcseg.io.faults import Fault
from pcseg.io.las import extra, points
from pcseg.io.las.layout import read_layout, stated_references
from pcseg.io.las.records import Records
from pcseg.io.las.writer import Writer
from pcseg.io.paths import LAS_SUFFIXES, is_named_copc
from pcseg.io.scan import (
    NO_CODE,
    Advance,
    Codes,
    Fields,
    FieldTypes,
    ReadOptions,
    Scan,
    extremes,
    whole_numbers,
)
from pcseg.io.streams import column, widened


class LasScan(Scan):
    asprs = True
    has_labels = True
    output_suffixes = LAS_SUFFIXES

    def __init__(self, path: Path, file: BinaryIO, options: ReadOptions) -> None:
        self._layout = read_layout(file)
        self._header = self._layout.header
        self._records = Records(file, self._layout)
        stated = stated_references(file, self._layout)
        super().__init__(path, file, self._header.count, stated, options)
        name = options.label_field or "classification"
        slots = {slot.name: slot for slot in extra.slots(self._header) if slot.dtype}
        self._label_slot = None if name.lower() == "classification" else slots.get(name)
        if name.lower() != "classification" and not self._label_slot:
            choices = ", ".join(map(repr, ["classification", *slots]))
            raise Fault(f"{name!r} is no label field. Choose from {choices}.")

    def close(self) -> None:
        self._records.close()
        super().close()

    def _format_name(self) -> str:
        kind = "COPC" if self._layout.is_copc else "LAZ" if self._header.compressed else "LAS"
        return f"{kind} {self._header.version}, point format {self._header.point_format}"

    def _field_names(self) -> list[str]:
        return points.standard_names(self._header) + [s.name for s in extra.slots(self._header)]

    def _read(self, advance: Advance) -> Cloud:
        cloud = Cloud.from_xyz(np.empty((self.count, 3)))
        slot = self._label_slot
        codes = np.empty(self.count, np.int32) if slot else cloud.codes
        for span, rows in self._records.stream():
            points.unpack(self._header, rows, cloud[span])
            if slot:
                values = column(rows, slot.offset, np.dtype(slot.dtype))
                codes[span] = whole_numbers(values, codes.dtype, NO_CODE)
            advance(len(rows))
        return replace(cloud, codes=codes)

    def _prepare(self, target: Path, codes: Collection[int], fields: FieldTypes) -> int:
        size = self._writer(target, codes, fields).likely_size()
        self._records.expect_second_pass()
        return size

    def _writer(self, target: Path, codes: Collection[int], fields: FieldTypes) -> Writer:
        if is_named_copc(target) and not (self._layout.is_copc or is_named_copc(self.path)):
            raise PcsegError(f"{target}: only a COPC input gives COPC. End the name in plain .laz.")
        if self._label_slot and len(codes):
            raise Fault("in LAS, --label-field is for reading. Fill that field with --write-to.")
        points.check_codes(self._header, codes)
        return Writer(self._file, self._layout, target, fields)

    def _write(
        self, target: Path, out: BinaryIO, codes: Codes, fields: Fields, advance: Advance
    ) -> None:
        written = () if codes is None else extremes(codes)
        writer = self._writer(target, written, {name: v.dtype for name, v in fields.items()})
        slots = [slot for slot in extra.slots(writer.header) if slot.name in fields]

        def patched_rows(spans: Iterable[slice]) -> Iterator[np.ndarray]:
            for span, original in self._records.read(spans):
                rows = widened(original, writer.header.point_size)
                if codes is not None:
                    points.set_codes(self._header, rows, codes[span])
                for slot in slots:
                    column(rows, slot.offset, np.dtype(slot.dtype))[:] = fields[slot.name][span]
                yield rows
                advance(len(rows))

        writer.write(out, patched_rows)
