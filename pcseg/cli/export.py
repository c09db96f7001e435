from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

import pcseg
from pcseg.cli import options


def command(
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR|CHECKPOINT|model.onnx]",
            help="What training left. Default: the shipped model.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Default: model.onnx beside it."),
    ] = None,
    trt: Annotated[
        bool, typer.Option("--trt", help="Also build a TensorRT engine for this GPU.")
    ] = False,
    fp16: Annotated[
        bool, typer.Option("--fp16", help="Run the engine's linear layers in float16.")
    ] = False,
    sample: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A scan to check on. Default: a generated scene."),
    ] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Export a model to ONNX and TensorRT, and check each result.

    Example: pcseg export run --trt
    """
    from pcseg.cli.terminal import Terminal
    from pcseg.runtime.requirements import require_tensorrt

    if trt and not find_spec("torch"):  # one message for all that is missing
        require_tensorrt("An engine")
    terminal = Terminal(quiet)
    result = pcseg.export(
        source, output, trt=trt, fp16=fp16, sample=sample, overwrite=overwrite, progress=terminal
    )
    done = f"Wrote {result.model}" if result.written else f"{result.model} is up to date"
    terminal.note(done + _within(result.difference, "PyTorch"))
    if result.engine:
        terminal.note(f"Wrote {result.engine}{_within(result.engine_difference, 'the CPU')}")


def _within(difference: float | None, reference: str) -> str:
    return (
        "" if difference is None else f"; its logits are within {difference:.0e} of {reference}'s"
    )
