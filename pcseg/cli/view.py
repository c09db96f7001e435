from pathlib import Path
from typing import Annotated, Literal

import typer

import pcseg
from pcseg.cli import options


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A labelled scan.")],
    colour: Annotated[
        Literal["class", "confidence", "error"] | None,
        typer.Option("--colour", "--color", help="Default: class, or error with --truth."),
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The same points with their true classes.")
    ] = None,
    pred_field: Annotated[
        str | None, typer.Option(metavar="NAME", help="The field to show, as from --write-to.")
    ] = None,
    max_points: Annotated[
        int, typer.Option(min=1, help="A larger scan is thinned to this many.")
    ] = 2_000_000,
    units: options.Units = None,
    crs: options.Crs = None,
    up: options.Up = None,
    columns: options.Columns = None,
    label_field: options.LabelField = None,
) -> None:
    """Show a scan in a 3D window, coloured by class, confidence or error.

    Example: pcseg view scan.classified.las
    """
    from pcseg.cli.terminal import Terminal, print_legend
    from pcseg.review.viewing import check_viewer, paint, show

    check_viewer()
    terminal = Terminal()
    reading = pcseg.ReadOptions(units, crs, label_field, up=up, columns=columns)
    by = colour or ("error" if truth else "class")
    painted = paint(file, by, truth, pred_field, max_points, reading, terminal)
    terminal.note(f"Showing {len(painted.xyz):,} of {painted.total:,} points. Q closes the window.")
    print_legend(painted.legend)
    show(painted, file.name)
