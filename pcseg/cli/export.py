from pathlib import Path
from typing import Annotated

import typer

import pcseg
from pcseg.cli import options


def command(
    source: Annotated[Path, typer.Argument(metavar="DIR|CHECKPOINT", help="What training left.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Default: model.onnx beside it."),
    ] = None,
    sample: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A scan to check on. Default: a generated scene."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Export a checkpoint to ONNX, and check the result against PyTorch.

    Example: pcseg export run -o mine.onnx
    """
    from pcseg.cli.terminal import Terminal

    terminal = Terminal()
    result = pcseg.export(source, output, sample=sample, overwrite=overwrite, progress=terminal)
    terminal.note(
        f"Wrote {result.model}; its logits are within {result.difference:.0e} of PyTorch's"
    )
