"""From point records to a cloud, with the label field and the other fields that were asked for."""

from dataclasses import replace

import numpy as np

from pcseg.core.cloud import NO_CODE, Cloud
from pcseg.core.fields import plain_name
from pcseg.io.faults import Fault
from pcseg.io.las import extra, points
from pcseg.io.las.header import Header
from pcseg.io.source import ReadOptions, whole_numbers


class Unpacker:
    def __init__(self, header: Header, options: ReadOptions) -> None:
        self._header = header
        numbers = extra.number_slots(header)
        by_name = {plain_name(slot.name): slot for slot in reversed(numbers)}
        self._wanted = {
            n: by_name[plain_name(n)] for n in options.fields if plain_name(n) in by_name
        }
        name = options.label_field or "classification"
        slots = {slot.name: slot for slot in extra.slots(header) if slot.dtype}
        self.label_slot = None if name.lower() == "classification" else slots.get(name)
        if name.lower() != "classification" and not self.label_slot:
            choices = ", ".join(map(repr, ["classification", *slots]))
            raise Fault(f"{name!r} is no label field. Choose from {choices}.")

    def __call__(self, rows: np.ndarray) -> Cloud:
        cloud = Cloud.from_xyz(np.empty((len(rows), 3)))
        points.unpack(self._header, rows, cloud)
        if slot := self.label_slot:
            codes = whole_numbers(slot.values(rows), np.dtype(np.int32), NO_CODE)
            codes = np.where(slot.is_missing(rows), NO_CODE, codes.astype(np.int32))
            cloud = replace(cloud, codes=codes)
        return replace(cloud, fields={n: slot.measured(rows) for n, slot in self._wanted.items()})
