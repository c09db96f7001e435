"""A LAS, LAZ or COPC file as a Scan."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pcseg.core.errors import PcsegError
from pcseg.core.progress import Advance
from pcseg.core.spill import Spill
from pcseg.io.faults import Fault
from pcseg.io.las import extra, points
from pcseg.io.las.layout import read_layout, stated_references
from pcseg.io.las.records import Records
from pcseg.io.las.unpacking import Unpacker
from pcseg.io.las.writer import Writer
from pcseg.io.paths import LAS_SUFFIXES, is_named_copc
from pcseg.io.scan import (
    Codes,
    Fields,
    FieldTypes,
    Scan,
    extremes,
)
from pcseg.io.source import Piece, ReadOptions
from pcseg.io.streams import widened


class LasScan(Scan):
    asprs = True
    has_labels = True
    output_suffixes = LAS_SUFFIXES

    def __init__(
        self, path: Path, file: BinaryIO, options: ReadOptions, spill: Spill | None
    ) -> None:
        self._layout = read_layout(file)
        self._header = self._layout.header
        stated = stated_references(file, self._layout)
        super().__init__(path, file, self._header.count, stated, options, spill)
        self._records = Records(file, self._layout, self.spill)
        self._unpack = Unpacker(self._header, options)

    def expect_second_pass(self) -> None:
        self._records.expect_second_pass()

    def number_fields(self) -> list[str]:
        return [slot.name for slot in extra.number_slots(self._header)]

    def _stated_corners(self) -> np.ndarray | None:
        header = self._header
        spots = self._unpack(self._records.spot_check()).xyz[:, :2]
        low, high = corners = np.reshape(header.bounds, (2, 2))
        slack = np.abs(header.scales[:2])
        right = len(spots) and ((spots >= low - slack) & (spots <= high + slack)).all()
        return corners if right and self.up in (None, "z") and np.isfinite(corners).all() else None

    def _format_name(self) -> str:
        kind = "COPC" if self._layout.is_copc else "LAZ" if self._header.compressed else "LAS"
        return f"{kind} {self._header.version}, point format {self._header.point_format}"

    def _field_names(self) -> list[str]:
        return points.standard_names(self._header) + [s.name for s in extra.slots(self._header)]

    def _pieces(self) -> Iterator[Piece]:
        if not self.count:
            yield partial(self._unpack, np.empty((0, self._header.point_size), np.uint8))
        for rows in self._records.stream():
            yield partial(self._unpack, rows)

    def _prepare(self, target: Path, codes: Collection[int], fields: FieldTypes) -> int:
        size = self._writer(target, codes, fields).likely_size()
        self.expect_second_pass()
        return size

    def _writer(self, target: Path, codes: Collection[int], fields: FieldTypes) -> Writer:
        if is_named_copc(target) and not (self._layout.is_copc or is_named_copc(self.path)):
            raise PcsegError(f"{target}: only a COPC input gives COPC. End the name in plain .laz.")
        if self._unpack.label_slot and len(codes):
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
                    slot.values(rows)[:] = fields[slot.name][span]
                yield rows
                advance(len(rows))

        writer.write(out, patched_rows)
