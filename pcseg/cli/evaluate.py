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
    units: options.Units = None,
    crs: options.Crs = None,
    label_field: options.LabelField = None,
    threads: options.Threads = None,
) -> None:
    """Score predictions, or a model, on every point of labelled scans.

    Example: pcseg eval truth.las --pred scan.classified.las
    """
    from pcseg.cli.terminal import Terminal, print_scores
    from pcseg.io import atomic_write, check_writable

    if json_file:
        # Scores may replace older scores, but a slip of the hand must not replace a scan.
        if json_file.suffix.lower() != ".json" and json_file.exists():
            raise pcseg.PcsegError(f"{json_file} exists and is no .json file. Choose another name.")
        check_writable(json_file, overwrite=True)
    reading = pcseg.ReadOptions(units, crs, label_field)
    scores = pcseg.evaluate(
        truth, pred=pred, pred_field=pred_field, model=model, backend=backend, threads=threads,
        reading=reading, progress=Terminal(),
    )  # fmt: skip
    if json_file:
        with atomic_write(json_file) as file:
            file.write(json.dumps(scores.to_dict(), indent=2).encode())
    print_scores(scores, confusion=True)
