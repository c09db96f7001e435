import pcseg
from pcseg.cli import options

_LISTED = 10


def command(
    inputs: options.Labelled,
    output: options.Folder,
    model: options.Model = None,
    backend: options.Backend = "auto",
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
    """Find the places where labels are most likely wrong, and write a layer and a page of them.

    Example: pcseg review labelled/ -o review/
    """
    from pcseg.cli.failures import raise_failures
    from pcseg.cli.terminal import Terminal, print_table

    reading = pcseg.ReadOptions(units, crs, label_field, temp_dir, up=up, columns=columns)
    done = pcseg.review_labels(
        inputs, output, model=model, backend=backend, overwrite=overwrite, threads=threads,
        scheduler=scheduler, reading=reading, progress=Terminal(quiet),
    )  # fmt: skip
    if not quiet:
        if done.places:
            print_table(*done.table(_LISTED))
        print(f"\nPlaces: {done.layer} ({len(done.places):,})\nReport: {done.report}")
    raise_failures(done.failed, len(done.counts) + len(done.failed))
