"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer


def _limit_the_codec(threads: int | None) -> int | None:
    """lazrs has threads of its own, and reads their number when it first works."""
    if threads:
        os.environ["RAYON_NUM_THREADS"] = str(threads)
    return threads


Labelled = Annotated[
    list[Path], typer.Argument(metavar="INPUT...", help="Labelled scans, folders or patterns.")
]
Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="For the outputs.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Do the work on this Dask cluster.")
]
Model = Annotated[
    Path | None,
    typer.Option(metavar="NAME", help="An .onnx file, a run's folder, or `aerial` (default)."),
]
Backend = Annotated[
    str,
    typer.Option(
        metavar="auto|cpu|cuda|torch|tensorrt", help="auto takes the fastest that works here."
    ),
]
Threads = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=1024,
        callback=_limit_the_codec,
        help="Default: one for each core, as memory allows.",
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing outputs.")]
Units = Annotated[
    str | None,
    typer.Option(help="The units of the coordinates: m, ft or us-ft, or XY,Z such as m,us-ft."),
]
Crs = Annotated[str | None, typer.Option(help="The scan's CRS, such as EPSG:2154.")]
Up = Annotated[
    Literal["x", "y", "z"] | None,
    typer.Option(case_sensitive=False, help="The axis that points up. Default: z."),
]
Columns = Annotated[
    str | None,
    typer.Option(metavar="NAMES", help="Every column of a text table, such as id,y,x,z,note."),
]
LabelField = Annotated[
    str | None, typer.Option(metavar="NAME", help="The field that holds the labels.")
]
TempDir = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="For what does not fit in memory. Always cleaned up."),
]
Tta = Annotated[
    int, typer.Option(metavar="N", help="Average N rotated and shifted passes; N times as slow.")
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="No progress and no remarks.")]
