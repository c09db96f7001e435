"""A PCD file or a text table as a Scan."""

from pathlib import Path
from typing import BinaryIO

from pcseg.core.spill import Spill
from pcseg.io.converted.pcd import read_pcd
from pcseg.io.converted.text import read_text
from pcseg.io.faults import CoordinateFault
from pcseg.io.ply.scan import PlyScan
from pcseg.io.source import ReadOptions


class ConvertedScan(PlyScan):
    def __init__(
        self, path: Path, file: BinaryIO, options: ReadOptions, spill: Spill | None
    ) -> None:
        with file:
            suffix = path.suffix.lower()
            table = read_pcd(file) if suffix == ".pcd" else read_text(file, suffix, options.columns)
        super().__init__(path, table.as_ply(), options, spill)
        # The title's word is not enough: there are two feet, and the output could not state either.
        if table.unit and not self.reference.horizontal:
            raise CoordinateFault(
                f"its title gives coordinates in {table.unit}. Confirm that with --units or --crs."
            )

    def _format_name(self) -> str:
        return self.path.suffix[1:].upper()
