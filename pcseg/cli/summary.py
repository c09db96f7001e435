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
    name_of, total = card.code_names(las=all(p.las for p in predictions)), points.total()
    rows = [
        [name_of(code), str(code), f"{count:,}", f"{count / total:.1%}", f"{kept[code]:,}"]
        for code, count in sorted(points.items())
    ]
    columns = 5 if kept else 4
    print_table(["Class", "Code", "Points", "Share", "Kept"][:columns], [r[:columns] for r in rows])
    print(f"\n{total:,} points in {seconds:.1f} s: {total / seconds:,.0f} points a second")


def print_verdicts(verdicts: Sequence[Verdict]) -> None:
    counts = Counter(verdict.name for verdict in verdicts)
    print_table(["Class", "Clouds"], ([name, f"{n:,}"] for name, n in sorted(counts.items())))
