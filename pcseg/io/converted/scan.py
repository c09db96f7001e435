"""A PCD, PTS or XYZ file as a Scan."""

import io
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pcseg.core.spill import Spill
from pcseg.io.converted.pcd import read_pcd
from pcseg.io.converted.table import Table, read_pts, read_xyz
from pcseg.io.ply.header import declaration
from pcseg.io.ply.scan import PlyScan
from pcseg.io.scan import ReadOptions

_READERS = {".pcd": read_pcd, ".pts": read_pts, ".xyz": read_xyz}


class ConvertedScan(PlyScan):
    def __init__(
        self, path: Path, file: BinaryIO, options: ReadOptions, spill: Spill | None
    ) -> None:
        with file:
            table = _READERS[path.suffix.lower()](file)
        super().__init__(path, _as_ply(table), options, spill)

    def _format_name(self) -> str:
        return self.path.suffix[1:].upper()


def _as_ply(table: Table) -> io.BytesIO:
    rows = np.rec.fromarrays(
        [values for _, values in table.columns],
        dtype=[("", values.dtype.newbyteorder("<")) for _, values in table.columns],
    )
    lines = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment {comment}" for comment in table.comments),
        f"element vertex {len(rows)}",
        *(declaration(name, values.dtype) for name, values in table.columns),
        "end_header\n",
    ]
    return io.BytesIO(b"".join(["\n".join(lines).encode(), rows.view(np.uint8).data]))
