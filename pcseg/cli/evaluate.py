import json
from pathlib import Path
from typing import Annotated

import typer

import pcseg
from pcseg.cli import options


def command(
    truth: Annotated[
        list[Path], typer.Argument(metavar="TRUTH...", help="Labelled scans, or folders.")
    ],
    pred: Annotated[
        Path | None, typer.Option(metavar="FILE|DIR", help="Score these predictions, not a model.")
    ] = None,
    pred_field: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The field of --pred to score, as from --write-to."),
    ] = None,
    model: options.Model = None,
    backend: options.Backend = "auto",
    json_file: Annotated[
        Path | None, typer.Option("--json", metavar="FILE", help="Also save the scores here.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with maps.")
    ] = None,
    class_map: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="What the codes stand for.")
    ] = None,
    tta: options.Tta = 1,
    units: options.Units = None,
    crs: options.Crs = None,
    up: options.Up = None,
    columns: options.Columns = None,
    label_field: options.LabelField = None,
    threads: options.Threads = None,
    temp_dir: options.TempDir = None,
    quiet: options.Quiet = False,
) -> None:
    """Score predictions, or a model, on every point of labelled scans.

    Example: pcseg eval truth.las --pred scan.classified.las --report report.html
    """
    from pcseg.cli.terminal import Terminal, print_scores
    from pcseg.core.safe import atomic_write, check_result_file

    if json_file:
        check_result_file(json_file, ".json")
    reading = pcseg.ReadOptions(units, crs, label_field, temp_dir, up=up, columns=columns)
    scores = pcseg.evaluate(
        truth, pred=pred, pred_field=pred_field, model=model, class_map=class_map, report=report,
        backend=backend, tta=tta, threads=threads, reading=reading, progress=Terminal(quiet),
    )  # fmt: skip
    if json_file:
        with atomic_write(json_file) as file:
            file.write(json.dumps(scores.to_dict(), indent=2).encode())
    print_scores(scores, confusion=True)
