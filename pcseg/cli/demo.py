from pathlib import Path
from typing import Annotated

import typer

import pcseg
from pcseg.cli import options


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the files.")] = Path("pcseg-demo"),
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Label a generated village, score and review the result, and make its products.

    Example: pcseg demo
    """
    from pcseg.cli.terminal import Terminal, print_scores
    from pcseg.evaluation.demo import run_demo

    terminal = Terminal(quiet)
    demo = run_demo(out, overwrite, terminal)
    print(f"1. Label the scan: pcseg predict {demo.scan} --preview")
    print(f"   {demo.prediction}\n   {demo.preview}")
    print(f"\n2. Score it, if you have the truth: pcseg eval {demo.truth}\n")
    print_scores(demo.scores)
    try:
        review_labels, make_products = pcseg.review_labels, pcseg.make_products
    except pcseg.PcsegError:
        print('\nTo review it and make its products too, run: pip install ".[gis]"')
        return
    review = review_labels(demo.prediction, out / "review", overwrite=overwrite, progress=terminal)
    print(f"\n3. Find what to correct: pcseg review {demo.prediction} -o {out / 'review'}")
    print(f"   {review.report}\n   {review.layer}")
    made = make_products(demo.prediction, out / "delivery", overwrite=overwrite, progress=terminal)
    print(f"\n4. Deliver: pcseg products {demo.prediction} -o {out / 'delivery'}")
    print(*(f"   {path}" for path in made.outputs.values()), sep="\n")
