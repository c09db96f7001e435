from pathlib import Path
from typing import Annotated

import typer

import pcseg
from pcseg.cli import options


def command(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Scans, folders, patterns or a model.")
    ],
    units: options.Units = None,
    crs: options.Crs = None,
    up: options.Up = None,
    columns: options.Columns = None,
    label_field: options.LabelField = None,
    quiet: options.Quiet = False,
) -> None:
    """Describe a scan, sum up a delivery, or show a model's card.

    Example: pcseg info scan.las
    """
    from pcseg.cli.failures import raise_failures
    from pcseg.cli.terminal import Terminal, print_table
    from pcseg.survey.describing import describe

    reading = pcseg.ReadOptions(units, crs, label_field, up=up, columns=columns)
    description = describe(inputs, reading, Terminal(quiet))
    for name, value in description.facts.items():
        title = name.capitalize() if name.islower() else name
        print(f"{title:14}", value.replace("\n", "\n" + " " * 15))
    for titles, rows in description.tables:
        if rows:
            print()
            print_table(titles, rows)
    raise_failures(description.failed, description.files)
