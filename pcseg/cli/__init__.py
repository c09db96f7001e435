"""The command line: one thin module for each command."""

import atexit
import gc
import io
import os
import signal
import sys
from typing import Annotated

import typer

from pcseg.cli import demo, doctor, evaluate, export, info, predict, products, review, train, view
from pcseg.core.errors import PcsegError
from pcseg.core.machine import is_out_of_memory

_NO_MEMORY = (
    "Error: The memory ran out. Give fewer --threads, and a smaller --tile-size to predict "
    "or a lower batch_cells to train."
)

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("predict")(predict.command)
app.command("review")(review.command)
app.command("products")(products.command)
app.command("eval")(evaluate.command)
app.command("train")(train.command)
app.command("export")(export.command)
app.command("info")(info.command)
app.command("view")(view.command)
app.command("demo")(demo.command)
app.command("doctor")(doctor.command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"pcseg {version('pcseg')}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Label every point of a lidar scan."""


def _skip_the_last_collection() -> None:
    if "triton" not in sys.modules:  # it would report its objects as leaked
        gc.freeze()


def main() -> None:
    # pcseg has threads of its own; NumPy's would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The imports make many objects that live to the end, so searching them for garbage is waste.
    gc.set_threshold(20_000)
    atexit.register(_skip_the_last_collection)
    # Unwind on a polite kill, as on Ctrl-C, so that no partial file stays.
    for kill in signal.Signals:
        if kill.name in ("SIGTERM", "SIGHUP") and signal.getsignal(kill) == signal.SIG_DFL:
            signal.signal(kill, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the console's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # pcseg expands patterns itself, and passes over earlier outputs as it does.
        app(prog_name="pcseg", windows_expand_args=False)
    except PcsegError as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        if is_out_of_memory(error):
            sys.exit(_NO_MEMORY)
        if isinstance(error, OSError):
            sys.exit(f"Error: {error}")
        raise
