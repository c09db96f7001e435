"""XYZ, PTS, CSV and TXT: one point a line. What is not clear is refused, never guessed."""

import io
from typing import BinaryIO

from pcseg.io.converted.table import Table
from pcseg.io.converted.text.cells import read_cells
from pcseg.io.converted.text.head import read_head
from pcseg.io.converted.text.names import check_first_column, stated_names, usual_names
from pcseg.io.converted.text.titles import stated_unit
from pcseg.io.converted.text.values import to_columns


def read_text(file: BinaryIO, suffix: str, option: str | None) -> Table:
    """`option` is that of --columns."""
    # Bytes of another encoding can only be in comments and text, where they stay as escapes.
    with io.TextIOWrapper(file, "utf-8-sig", errors="backslashreplace") as lines:
        head = read_head(lines)
        stated = stated_names(head, option)
        names = stated or usual_names(head, suffix)
        cells = read_cells(lines, head, len(names))
    columns, texts = to_columns(names, cells, head.separator)
    if not stated:
        check_first_column(columns, head)
    return Table(columns, cells.comments, texts, stated_unit(head.above))
