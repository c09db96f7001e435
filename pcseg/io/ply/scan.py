"""A PLY file as a Scan."""

from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pcseg.core.cloud import NO_CODE, PART_POINTS, Cloud
from pcseg.core.fields import plain_name
from pcseg.core.progress import Advance
from pcseg.core.spill import Spill
from pcseg.io.faults import Fault
from pcseg.io.ply.binary import binary_body
from pcseg.io.ply.body import Edit
from pcseg.io.ply.header import read_header
from pcseg.io.ply.roles import cloud_of, find_roles, is_measurement
from pcseg.io.ply.text import TextBody
from pcseg.io.scan import (
    Codes,
    Column,
    Fields,
    FieldTypes,
    Scan,
    check_fillable,
    extremes,
)
from pcseg.io.source import Piece, ReadOptions, whole_numbers
from pcseg.io.streams import copy_range, size_of

_NEW_LABEL = "classification"


class PlyScan(Scan):
    asprs = False
    output_suffixes = (".ply",)

    def __init__(
        self, path: Path, file: BinaryIO, options: ReadOptions, spill: Spill | None
    ) -> None:
        self._header = header = read_header(file)
        self._properties = header.vertex.properties
        scalars = {p.name: i for i, p in enumerate(self._properties) if p.length_dtype is None}
        self._roles = find_roles(scalars, options.label_field)
        self._body = (TextBody if header.encoding == "ascii" else binary_body)(file, header)
        self._numbers = {
            place: known
            for place, known in enumerate(self._properties)
            if known.length_dtype is None and place not in self._roles.values()
        }
        places = {plain_name(known.name): place for place, known in self._numbers.items()}
        self._wanted = {n: places[plain_name(n)] for n in options.fields if plain_name(n) in places}
        self.has_labels = "codes" in self._roles
        super().__init__(path, file, header.vertex.count, [], options, spill)

    def _format_name(self) -> str:
        return "PLY, " + self._header.encoding.replace("_", " ").replace("ascii", "text")

    def _field_names(self) -> list[str]:
        return [known.name for known in self._properties]

    def number_fields(self) -> list[str]:
        return [known.name for known in self._numbers.values()]

    def _pieces(self) -> Iterator[Piece]:
        places, first = [*self._roles.values(), *self._wanted.values()], 0
        pending = [[np.empty(0, np.uint8)] * len(places)]
        for span, columns in self._body.columns(places):
            if span.stop - first > PART_POINTS and span.start > first:
                yield partial(self._unpack, pending)
                pending, first = [], span.start
            pending.append(columns)
        yield partial(self._unpack, pending)

    def _unpack(self, blocks: list[list[np.ndarray]]) -> Cloud:
        columns = map(np.concatenate, zip(*blocks, strict=True))
        with np.errstate(all="ignore"):  # joining blocks may widen a signalling NaN
            roles = dict(zip(self._roles, columns, strict=False))
            return cloud_of(roles, dict(zip(self._wanted, columns, strict=True)))

    def _prepare(self, target: Path, codes: Collection[int], fields: FieldTypes) -> int:
        added = [dtype for name, dtype in fields.items() if self._place_for(name, dtype) is None]
        if len(codes):
            label_type = self._label_type(codes, fields)
            added += [] if self.has_labels else [label_type]
        bytes_per_byte = 3 if isinstance(self._body, TextBody) else 1
        return size_of(self._file) + self.count * bytes_per_byte * sum(t.itemsize for t in added)

    def _write(
        self, target: Path, out: BinaryIO, codes: Codes, fields: Fields, advance: Advance
    ) -> None:
        edits = {} if codes is None else self._label_edit(codes, fields)
        for name, values in fields.items():
            place = self._place_for(name, values.dtype)
            dtype = values.dtype if place is None else self._properties[place].dtype
            edits[name] = Edit(place, self._header.stored(dtype), values)
        added = {name: edit.dtype for name, edit in edits.items() if edit.place is None}
        out.write(self._header.with_properties(added))
        copy_range(self._file, self._header.size, self._body.start, out)
        end = self._body.write(out, list(edits.values()), advance)
        copy_range(self._file, end, size_of(self._file), out)

    def _label_edit(self, codes: Column, fields: Collection[str]) -> dict[str, Edit]:
        if not self.has_labels:
            return {_NEW_LABEL: Edit(None, self._label_type(extremes(codes), fields), codes)}

        def changed(old: np.ndarray, new: np.ndarray) -> np.ndarray:
            """A label that stays keeps its bytes, be they "2.0" or NaN."""
            differs = new != whole_numbers(old, np.dtype(np.int32), NO_CODE)
            self._label_type(extremes(new[differs]), fields)
            return differs

        name, dtype, _ = self._properties[place := self._roles["codes"]]
        return {name: Edit(place, dtype, codes, changed)}

    def _label_type(self, codes: Collection[int], fields: Collection[str]) -> np.dtype:
        if not self.has_labels:
            if _NEW_LABEL in (*fields, *self._field_names()):
                raise Fault(f"the labels need the name {_NEW_LABEL!r}. Rename the other field.")
            return self._header.stored("u1" if all(0 <= code <= 255 for code in codes) else "i4")
        name, dtype, _ = self._properties[self._roles["codes"]]
        for code in codes:
            if np.array(code).astype(dtype).item() != code:
                raise Fault(
                    f"its property {name!r} ({dtype.name}) cannot hold class {code}. "
                    "Put the labels in an extra field with --write-to NAME."
                )
        return dtype

    def _place_for(self, name: str, dtype: np.dtype) -> int | None:
        """The property that an extra field fills, or None if it is a new one."""
        if not name.isprintable() or name.split() != [name]:
            raise Fault(f"{name!r} cannot name a PLY property. Use one word of plain characters.")
        if name not in self._field_names():
            return None
        place = self._field_names().index(name)
        if place in self._roles.values() or is_measurement(name):
            raise Fault(f"{name!r} holds its own data. Choose another name for the extra field.")
        known = self._properties[place]
        check_fillable(name, known.dtype if known.length_dtype is None else None, dtype)
        return place
