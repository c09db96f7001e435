"""Named columns, and the binary PLY that holds them."""

import io
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pcseg.io.faults import Fault
from pcseg.io.ply.header import MAX_HEADER_BYTES, declaration

MAX_VALUES = 10_000  # in one point


@dataclass(frozen=True)
class Table:
    columns: list[tuple[str, np.ndarray]]
    comments: list[str]
    # PLY has no text, so a column of text holds places in a list of its distinct values.
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    unit: str = ""  # of the coordinates, where the title gives another than metres

    def as_ply(self) -> io.BytesIO:
        rows = np.rec.fromarrays(
            [values for _, values in self.columns],
            dtype=[("", values.dtype.newbyteorder("<")) for _, values in self.columns],
        )
        lines = [
            "ply",
            "format binary_little_endian 1.0",
            *(f"comment {comment}" for comment in self.comments),
            f"element vertex {len(rows)}",
            *(declaration(name, values.dtype) for name, values in self.columns),
        ]
        for name, texts in self.texts.items():
            lines += [f"element {name} {len(texts)}", "property list uint uchar utf8"]
        header = "\n".join([*lines, "end_header\n"]).encode()
        if len(header) > MAX_HEADER_BYTES:
            raise Fault("it has over 1 MiB of comments. Remove them.")
        encoded = (text.encode() for texts in self.texts.values() for text in texts)
        lists = (struct.pack("<I", len(text)) + text for text in encoded)
        return io.BytesIO(b"".join([header, rows.view(np.uint8).data, *lists]))
