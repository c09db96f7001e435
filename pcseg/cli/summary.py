"""The table of classes that ends a prediction."""

from collections import Counter
from collections.abc import Sequence

from pcseg import asprs
from pcseg.card import Card
from pcseg.cli.terminal import print_table
from pcseg.cloud import count_codes
from pcseg.prediction.files import Prediction
from pcseg.prediction.objects import Verdict


class Summary:
    def __init__(self, card: Card) -> None:
        self._names = {c.codes[0]: c.name for c in card.classes if not c.height_limits}
        self._bands = {code for c in card.classes if c.height_limits for code in c.codes}
        self._las = True
        self._points: Counter[int] = Counter()
        self._kept: Counter[int] = Counter()

    def add(self, prediction: Prediction) -> None:
        self._las &= prediction.las
        self._points.update(count_codes(prediction.codes))
        self._kept.update(count_codes(prediction.codes[prediction.kept]))

    def print(self, seconds: float) -> None:
        total = self._points.total()
        rows = [
            [
                self._names.get(code)
                or asprs.name_of(code, asprs=self._las or code in self._bands),
                str(code),
                f"{count:,}",
                f"{count / total:.1%}",
                f"{self._kept[code]:,}",
            ]
            for code, count in sorted(self._points.items())
        ]
        columns = 5 if self._kept else 4
        print_table(
            ["Class", "Code", "Points", "Share", "Kept"][:columns], [r[:columns] for r in rows]
        )
        print(f"\n{total:,} points in {seconds:.1f} s: {total / seconds:,.0f} points a second")


def print_verdicts(verdicts: Sequence[Verdict]) -> None:
    counts = Counter(verdict.name for verdict in verdicts)
    print_table(["Class", "Clouds"], ([name, f"{n:,}"] for name, n in sorted(counts.items())))
