from typing import Annotated

import typer

import pcseg
from pcseg.cli import options
from pcseg.cli.codes import parse_codes


def command(
    inputs: options.Labelled,
    output: options.Folder,
    make: Annotated[
        str, typer.Option(metavar="NAMES", help="The products to make.")
    ] = "dtm,dsm,chm,hillshade,buildings",
    resolution: Annotated[
        float | None,
        typer.Option(metavar="R", help="A pixel's side, in the scan's units. Default: by density."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="CODES", help="Leave these out. Default: 7,18 and those from 64."),
    ] = None,
    overwrite: options.Overwrite = False,
    units: options.Units = None,
    crs: options.Crs = None,
    up: options.Up = None,
    columns: options.Columns = None,
    label_field: options.LabelField = None,
    threads: options.Threads = None,
    temp_dir: options.TempDir = None,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Make terrain and canopy rasters, and building footprints, of labelled scans.

    Example: pcseg products labelled/ -o delivery/
    """
    from pcseg.cli.failures import raise_failures
    from pcseg.cli.terminal import Terminal

    reading = pcseg.ReadOptions(units, crs, label_field, temp_dir, up=up, columns=columns)
    done = pcseg.make_products(
        inputs, output, make=make.lower().replace(",", " ").split(), resolution=resolution,
        ignore=parse_codes("--ignore", ignore) or None, overwrite=overwrite, threads=threads,
        scheduler=scheduler, reading=reading, progress=Terminal(quiet),
    )  # fmt: skip
    made, skipped, failed = map(len, (done.made, done.skipped, done.failed))
    if not quiet:
        for product, path in done.outputs.items():
            print(f"{product:10} {path}")
        if done.resolution:
            print(f"\nResolution: {done.resolution:g} {done.units}")
        print(f"Files: {made:,} made, {skipped:,} skipped as finished, {failed:,} failed")
    raise_failures(done.failed, made + skipped + failed)
