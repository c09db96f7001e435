import time
from pathlib import Path
from typing import Annotated, Any

import typer

import pcseg
from pcseg.cli import options
from pcseg.cli.codes import parse_codes, parse_remap
from pcseg.prediction.options import Extra


def command(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Scans, folders or patterns.")
    ],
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
    trust: Annotated[
        list[str] | None,
        typer.Option(metavar="CODES", help="Codes to leave, and to give to no other point."),
    ] = None,
    relabel: Annotated[
        list[str] | None,
        typer.Option(metavar="CODES", help="Kept codes to label anew, such as overlap (12)."),
    ] = None,
    remap: Annotated[
        list[str] | None,
        typer.Option(metavar="CODES=CODE", help="Write these codes as that one, such as 3,4,5=1."),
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
        bool, typer.Option("--height-above-ground", help="Add metres above the ground.")
    ] = False,
    field_prefix: Annotated[
        str, typer.Option(metavar="TEXT", help="Start the added fields' names with this.")
    ] = "",
    preview: Annotated[
        bool, typer.Option("--preview", help="Also draw the classes, as OUTPUT.png.")
    ] = False,
    vegetation_heights: Annotated[
        str,
        typer.Option(metavar="LOW,MEDIUM", help="Where these bands end. Default: 0.5,1.5 metres."),
    ] = "",
    tta: options.Tta = 1,
    units: options.Units = None,
    crs: options.Crs = None,
    up: options.Up = None,
    columns: options.Columns = None,
    label_field: options.LabelField = None,
    threads: options.Threads = None,
    tile_size: Annotated[
        float | None, typer.Option(metavar="METRES", help="The longest side of a tile.")
    ] = None,
    temp_dir: options.TempDir = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Label the files on this Dask cluster.")
    ] = None,
    quiet: options.Quiet = False,
) -> None:
    """Label every point, and write a copy that differs only in its labels.

    Example: pcseg predict scan.las
    """
    started = time.perf_counter()
    from pcseg.cli.failures import raise_failures
    from pcseg.cli.summary import print_predictions, print_verdicts
    from pcseg.cli.terminal import Terminal
    from pcseg.prediction.outputs import is_one_file, pair_with_outputs
    from pcseg.runtime.loading import task_of

    wanted: dict[Extra, bool] = {
        "confidence": confidence,
        "entropy": entropy,
        "probabilities": probabilities,
        "height_above_ground": height_above_ground,
    }
    extras = [extra for extra in wanted if wanted[extra]]
    chosen = pcseg.Options(
        keep=parse_codes("--keep", keep),
        trust=parse_codes("--trust", trust),
        relabel=parse_codes("--relabel", relabel),
        remap=parse_remap(remap),
        reclassify_all=reclassify_all,
        write_to=write_to,
        extras=extras,
        prefix=field_prefix,
        tile_size=tile_size,
        threads=threads,
        vegetation_heights=_heights(vegetation_heights),
        tta=tta,
        preview=preview,
    )
    terminal = Terminal(quiet)
    reading = pcseg.ReadOptions(units, crs, label_field, temp_dir, up=up, columns=columns)
    shared: dict[str, Any] = {"overwrite": overwrite, "reading": reading, "progress": terminal}

    if task_of(model) == "classify":
        if scheduler or chosen != pcseg.Options(extras=[], threads=threads):
            raise pcseg.PcsegError(
                "This model classifies whole clouds. Drop the options for points."
            )
        table = output or "classified.csv"
        verdicts = pcseg.classify(
            inputs, table, model=model, backend=backend, threads=threads, **shared
        )
        terminal.note(f"Wrote {table}")
        if not quiet:
            print_verdicts(verdicts)
    elif is_one_file(inputs) and not scheduler:
        runner = pcseg.load_model(model, backend, terminal)
        [(source, target)] = pair_with_outputs(inputs, output)
        prediction = pcseg.predict(source, target, model=runner, options=chosen, **shared)
        terminal.note(f"Wrote {target}" + (f" and {prediction.preview}" if preview else ""))
        if not quiet:
            print_predictions([prediction], runner.card, time.perf_counter() - started)
    else:
        survey = pcseg.predict_survey(
            inputs,
            output,
            model=model,
            backend=backend,
            scheduler=scheduler,
            options=chosen,
            **shared,
        )
        if survey.labelled and not quiet:
            print_predictions(survey.labelled.values(), survey.card, time.perf_counter() - started)
        done, skipped, failed = map(len, (survey.labelled, survey.skipped, survey.failed))
        if not quiet:
            print(f"Files: {done:,} labelled, {skipped:,} skipped as finished, {failed:,} failed")
        raise_failures(survey.failed, done + skipped + failed)


def _heights(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(","))) if text else ()
    except ValueError:
        raise pcseg.PcsegError(f"--vegetation-heights {text}: give metres, as 0.5,1.5.") from None
