from pathlib import Path
from typing import Annotated

import typer

from pcseg.cli import options


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the files.")] = Path("pcseg-demo"),
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Label a generated village with the shipped model, and score the result.

    Example: pcseg demo
    """
    from pcseg.cli.terminal import Terminal, print_scores
    from pcseg.evaluation.demo import run_demo

    demo = run_demo(out, overwrite, Terminal(quiet))
    print_scores(demo.scores)
    print(f"\nUnlabelled: {demo.scan}\nPredicted:  {demo.prediction}\nTruth:      {demo.truth}")
    print(f"Picture:    {demo.preview}")
