import time
from pathlib import Path
from typing import Annotated

import typer

import pcseg
from pcseg.cli import options
from pcseg.prediction.options import Extra


def command(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Scans, or folders.")],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE|DIR", help="Default: NAME.classified.las."),
    ] = None,
    model: options.Model = None,
    backend: options.Backend = "auto",
    overwrite: options.Overwrite = False,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="CODES", help="More codes to leave, such as 2,6.")
    ] = None,
    reclassify_all: Annotated[
        bool, typer.Option("--reclassify-all", help="Also relabel codes that the model lacks.")
    ] = False,
    write_to: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Predict into an extra field, not the classification."),
    ] = None,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Add the predicted class's probability.")
    ] = False,
    entropy: Annotated[bool, typer.Option("--entropy", help="Add the entropy, in nats.")] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add each class's probability.")
    ] = False,
    height_above_ground: Annotated[
        bool, typer.Option("--height-above-ground", help="Add metres above the predicted ground.")
    ] = False,
    field_prefix: Annotated[
        str, typer.Option(metavar="TEXT", help="Start the added fields' names with this.")
    ] = "",
    units: options.Units = None,
    crs: options.Crs = None,
    label_field: options.LabelField = None,
    threads: options.Threads = None,
    tile_size: Annotated[
        float | None, typer.Option(metavar="METRES", help="The longest side of a tile.")
    ] = None,
) -> None:
    """Label every point, and write a copy that differs only in its labels.

    Example: pcseg predict scan.las
    """
    started = time.perf_counter()
    from pcseg.cli.summary import Summary, print_verdicts
    from pcseg.cli.terminal import Terminal
    from pcseg.prediction.files import predict_all

    wanted: dict[Extra, bool] = {
        "confidence": confidence,
        "entropy": entropy,
        "probabilities": probabilities,
        "height_above_ground": height_above_ground,
    }
    extras = [extra for extra in wanted if wanted[extra]]
    chosen = pcseg.Options(
        _codes(keep or []), reclassify_all, write_to, extras, field_prefix, tile_size, threads
    )
    terminal = Terminal()
    runner = pcseg.load_model(model, backend, terminal)
    reading = pcseg.ReadOptions(units, crs, label_field)
    if runner.card.task == "classify":
        if keep or reclassify_all or write_to or extras or tile_size:
            raise pcseg.PcsegError(
                "This model classifies whole clouds. Drop the options for points."
            )
        table = output or "classified.csv"
        verdicts = pcseg.classify(
            inputs, table, model=runner, overwrite=overwrite,
            threads=threads, reading=reading, progress=terminal,
        )  # fmt: skip
        terminal.note(f"Wrote {table}")
        print_verdicts(verdicts)
        return
    summary = Summary(runner.card)
    for prediction in predict_all(
        inputs, output, model=runner, overwrite=overwrite, options=chosen,
        reading=reading, progress=terminal,
    ):  # fmt: skip
        terminal.note(f"Wrote {prediction.output}")
        summary.add(prediction)
    summary.print(time.perf_counter() - started)


def _codes(lists: list[str]) -> list[int]:
    words = " ".join(lists).replace(",", " ").split()
    if not all(word.isdecimal() and len(word) < 10 for word in words):
        raise pcseg.PcsegError(f"--keep {' '.join(lists)}: give class codes, such as 2,6.")
    return [int(word) for word in words]
