"""Progress on stderr, and tables on stdout."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TimeRemainingColumn
from rich.progress import Progress as Bar
from rich.table import Table
from rich.text import Text

from pcseg.core.progress import Advance, Progress
from pcseg.evaluation.metrics import Scores, percent
from pcseg_plugins.cpu.jit import on_first_compilation


def _console(*, stderr: bool = False, width: int | None = None) -> Console:
    """Names come from users' files, so nothing in them is read as markup."""
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


class Terminal(Progress):
    def __init__(self, quiet: bool = False) -> None:
        self._console = _console(stderr=True)
        self._console.quiet = quiet
        on_first_compilation(
            lambda: self.note("Compiling the kernels. This happens once, and is slow.")
        )

    @contextmanager
    def stage(self, name: str, total: float) -> Iterator[Advance]:
        columns = f"{name:10}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        live = self._console.is_terminal
        with Bar(*columns, console=self._console, transient=True, disable=not live) as bar:
            task = bar.add_task(name, total=total)
            yield lambda done: bar.advance(task, done)

    def note(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(
        box=box.SIMPLE_HEAD if _console().is_terminal else None, show_edge=False, pad_edge=False
    )
    for number, header in enumerate(headers):
        table.add_column(header, justify="right" if number else "left")
    for row in rows:
        table.add_row(*row)
    _console(width=10_000).print(table)  # a wrapped line is better than a number cut short


def print_legend(colours: Mapping[str, tuple[int, int, int]]) -> None:
    for name, (red, green, blue) in colours.items():
        _console().print(Text.assemble(("   ", f"on rgb({red},{green},{blue})"), f" {name}"))


def print_scores(scores: Scores, *, confusion: bool = False) -> None:
    print(", ".join(f"{percent(share)}% {name}" for name, share in scores.headline.items()) + "\n")
    columns = scores.names, scores.support, scores.iou, scores.precision, scores.recall, scores.f1
    print_table(
        ["Class", "Count", "IoU", "Precision", "Recall", "F1"],
        ([name, f"{n:,}", *map(percent, rest)] for name, n, *rest in zip(*columns, strict=True)),
    )
    if confusion:
        print()
        rows = zip(scores.names, scores.confusion, strict=True)
        print_table(
            ["Truth \\ predicted", *scores.names],
            ([name, *(f"{count:,}" for count in counts)] for name, counts in rows),
        )
    print(f"\nmIoU {percent(scores.miou)}, accuracy {percent(scores.accuracy)}")
    if terrain := scores.terrain:
        print(f"Terrain RMSE {terrain.rmse_cm:.1f} cm, 95th percentile {terrain.p95_cm:.1f} cm")
    if scores.unscored:
        print(f"{scores.unscored:,} points are not scored: their true code is none of the classes.")
