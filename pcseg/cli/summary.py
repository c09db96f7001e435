"""The table of classes that ends a prediction."""

from collections import Counter
from collections.abc import Collection, Sequence

from pcseg.cli.terminal import print_table
from pcseg.model.card import Card
from pcseg.prediction.whole_clouds import Verdict
from pcseg.prediction.writing import Prediction


def print_predictions(predictions: Collection[Prediction], card: Card, seconds: float) -> None:
    points = sum((prediction.counts for prediction in predictions), Counter[int]())
    kept = sum((prediction.kept for prediction in predictions), Counter[int]())
    changed = sum((prediction.changed for prediction in predictions), Counter[int]())
    name_of, total = card.code_names(las=all(p.las for p in predictions)), points.total()
    tallies = {name: tally for name, tally in (("Kept", kept), ("Changed", changed)) if tally}
    print_table(
        ["Class", "Code", "Points", "Share", *tallies],
        (
            [name_of(code), str(code), f"{points[code]:,}", f"{points[code] / total:.1%}"]
            + [f"{tally[code]:,}" for tally in tallies.values()]
            for code in sorted(points | changed)
        ),
    )
    if tallies:
        print(f"\n{changed.total():,} points that had a class were changed")
    print(f"\n{total:,} points in {seconds:.1f} s: {total / seconds:,.0f} points a second")


def print_verdicts(verdicts: Sequence[Verdict]) -> None:
    counts = Counter(verdict.name for verdict in verdicts)
    print_table(["Class", "Clouds"], ([name, f"{n:,}"] for name, n in sorted(counts.items())))
