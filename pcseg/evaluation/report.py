"""The scores and the maps as one HTML page that needs no other file."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pcseg.core.safe import atomic_write
from pcseg.evaluation.maps import Maps
from pcseg.evaluation.metrics import Scores, percent
from pcseg.pictures.colours import RIGHT, WRONG, Colour, colour_of
from pcseg.pictures.page import figure, headline, legend, page, short_names, swatch, table, text


def write_report(
    target: Path,
    subject: str,
    scores: Scores,
    maps: Mapping[str, Maps],
    colours: Mapping[str, Colour],
) -> None:
    short = dict(zip(scores.files, short_names(scores.files), strict=True))
    scores = replace(scores, files={short[name]: own for name, own in scores.files.items()})
    maps = {short[name]: own for name, own in maps.items()}
    keys = [
        swatch(name, colours.get(name, colour_of(n, name))) for n, name in enumerate(scores.names)
    ]
    body = [
        *_figures(scores), *_classes(scores, keys), *_confusion(scores, keys), *_files(scores),
        *_maps(scores, maps, keys),
    ]  # fmt: skip
    with atomic_write(target) as file:
        file.write(page("Classification report", subject, body))


def _figures(scores: Scores) -> Iterator[str]:
    figures = {
        **{name: f"{percent(share)}%" for name, share in scores.headline.items()},
        "scored": f"{scores.confusion.sum():,}",
    }
    if terrain := scores.terrain:
        figures["terrain RMSE"] = f"{terrain.rmse_cm:.1f} cm"
        figures["terrain error, 95th percentile"] = f"{terrain.p95_cm:.1f} cm"
    yield headline(figures)


def _classes(scores: Scores, keys: list[str]) -> Iterator[str]:
    yield "<h2>Classes</h2><p>IoU is the share that is right of all that is, or is called, a class."
    yield f"Its mean is {percent(scores.miou)}%, and the accuracy is {percent(scores.accuracy)}%."
    if scores.unscored:
        yield f"{scores.unscored:,} points are not scored: their true code is none of the classes."
    columns = scores.iou, scores.precision, scores.recall, scores.f1
    yield "</p>" + table(
        ["Class", "Count", "IoU", "Precision", "Recall", "F1"],
        (
            (key, [f"<td>{count:,}", f"{_bar(iou)}{percent(iou)}", *map(_cell, rest)])
            for key, count, iou, *rest in zip(keys, scores.support, *columns, strict=True)
        ),
    )


def _confusion(scores: Scores, keys: list[str]) -> Iterator[str]:
    def cell(row: int, column: int) -> str:
        count = scores.confusion[row, column]
        hue = "40,140,80" if row == column else "226,30,40"
        strength = 0.5 * (count / max(scores.support[row], 1)) ** 0.6
        return f'<td style="background:rgba({hue},{strength:.2f})">{count:,}'

    yield "<h2>Confusion</h2><p>Rows are the truth, and columns the prediction.</p>"
    numbers = range(len(scores.names))
    rows = ((keys[n], [cell(n, column) for column in numbers]) for n in numbers)
    yield table(["Truth", *scores.names], rows)


def _files(scores: Scores) -> Iterator[str]:
    def cells(own: Scores) -> list[str]:
        rmse = [f"<td>{own.terrain.rmse_cm:.1f}" if own.terrain else "<td>-"] * bool(scores.terrain)
        fractions = own.miou, own.accuracy, *own.iou
        return [f"<td>{own.confusion.sum():,}", *map(_cell, fractions), *rmse]

    if scores.files:
        yield "<h2>Files</h2><p>Under the name of each class is its IoU.</p>"
        rmse = ["Terrain RMSE, cm"] * bool(scores.terrain)
        rows = ((text(name), cells(own)) for name, own in scores.files.items())
        yield table(["File", "Count", "mIoU", "Accuracy", *scores.names, *rmse], rows)


def _maps(scores: Scores, maps: Mapping[str, Maps], keys: list[str]) -> Iterator[str]:
    if not maps:
        return
    some = f"Of the {len(maps)} files with the most errors. " * (len(maps) < len(scores.files))
    yield f"<h2>Maps</h2><p>{some}North is up."
    yield "The line marks the section through the worst area.</p>"
    entries = [*keys, swatch("wrong", WRONG), swatch("right, or not scored", RIGHT)]
    for name, own in maps.items():
        yield f"<h3>{text(name)}</h3>"
        yield legend(entries)
        yield f'<div class="above">{"".join(figure(*pair) for pair in own.above.items())}</div>'
        yield f"<p>The section, from west to east, {own.thickness:.2g} m thick:</p>"
        yield from (figure(*pair) for pair in own.section.items())


def _cell(fraction: float) -> str:
    return f"<td>{percent(fraction)}"


def _bar(fraction: float) -> str:
    end = f"{100 * fraction if fraction >= 0 else 0:.0f}%"
    return (
        f'<td style="width:30%;background:linear-gradient(90deg,#cfe3f6 {end},transparent {end})">'
    )
