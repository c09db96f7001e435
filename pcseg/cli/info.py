from pathlib import Path
from typing import Annotated

import typer

import pcseg
from pcseg.cli import options


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A scan or a model.")],
    units: options.Units = None,
    crs: options.Crs = None,
    up: options.Up = None,
    columns: options.Columns = None,
    label_field: options.LabelField = None,
    quiet: options.Quiet = False,
) -> None:
    """Describe a scan, or show a model's card.

    Example: pcseg info scan.las
    """
    from pcseg.cli.terminal import Terminal, print_table
    from pcseg.survey.describing import describe

    reading = pcseg.ReadOptions(units, crs, label_field, up=up, columns=columns)
    description = describe(file, reading, Terminal(quiet))
    for name, value in description.facts.items():
        print(f"{name.capitalize() if name.islower() else name:14} {value}")
    if description.classes:
        print()
        print_table(description.headers, description.classes)
