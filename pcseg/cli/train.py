from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import pcseg
from pcseg.cli import options

if TYPE_CHECKING:
    from pcseg.training.forgetting import Changes


def command(
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help="Labelled scans, or folders.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the checkpoint and the model.")],
    val: Annotated[
        list[Path] | None,
        typer.Option(metavar="DATA", help="Scans to validate on. Default: areas held out of DATA."),
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(
            metavar="segment|classify",
            help="Label each point (default), or whole clouds, from one folder for each class.",
        ),
    ] = None,
    arch: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="kpconv-lite (default), kpconv, kpconv-deform, pointnet2-ssg (default to "
            "classify), pointnet2-msg or pointnet2-mrg.",
        ),
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE.toml", help="Settings.")] = None,
    start_from: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Fine-tune a run, a checkpoint or `aerial`."),
    ] = None,
    max_steps: Annotated[int | None, typer.Option(min=1, help="The budget in steps.")] = None,
    max_minutes: Annotated[float | None, typer.Option(help="The budget in minutes.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint.")] = False,
    device: Annotated[
        str, typer.Option(metavar="auto|cpu|cuda", help="auto takes a GPU if one is usable.")
    ] = "auto",
    units: options.Units = None,
    crs: options.Crs = None,
    up: options.Up = None,
    columns: options.Columns = None,
    label_field: options.LabelField = None,
    threads: options.Threads = None,
    temp_dir: options.TempDir = None,
    quiet: options.Quiet = False,
) -> None:
    """Train a network on labelled scans.

    Example: pcseg train tiles/ --out run --max-minutes 10
    """
    from pcseg.cli.terminal import Terminal, print_scores

    terminal = Terminal(quiet)
    reading = pcseg.ReadOptions(units, crs, label_field, temp_dir, up=up, columns=columns)
    result = pcseg.train(
        data, out, val=val or (), config=config, start_from=start_from, task=task, arch=arch,
        max_steps=max_steps, max_minutes=max_minutes, resume=resume, device=device, threads=threads,
        reading=reading, progress=terminal,
    )  # fmt: skip
    if not result.leader:
        return
    if result.changes:
        _print_changes(result.changes)
    elif result.scores:
        print_scores(result.scores)
    terminal.note(f"Wrote {result.checkpoint} and {result.model} after {result.steps:,} steps")


def _print_changes(changes: Changes) -> None:
    from pcseg.cli.terminal import print_table
    from pcseg.evaluation.metrics import percent

    titled = {"Your held-out labels": changes.held_out, "Generated scenes": changes.generated}
    for title, change in titled.items():
        if change:
            before, after = change
            columns = zip(after.names, after.support, before.iou, after.iou, strict=True)
            rows = [[name, f"{n:,}", *map(percent, ious)] for name, n, *ious in columns if n]
            totals = f"{after.support.sum():,}", percent(before.accuracy), percent(after.accuracy)
            print_table([title, "Count", "IoU before", "IoU after"], [*rows, ["accuracy", *totals]])
            print()
    if not changes.held_out:
        print("No labels were held out. Give --val to score on others.")
