"""The review of a whole block as one HTML page."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from PIL import Image

from pcseg.pictures.colours import colour_of
from pcseg.pictures.page import figure, headline, legend, page, short_names, swatch, table, text
from pcseg.review.evidence import REASONS
from pcseg.review.overview import DENSITY_RAMP, Overview
from pcseg.review.result import Review

LISTED = 20  # places

_MOST_CLASSES = 24


def review_page(
    review: Review,
    subject: str,
    overview: Overview,
    close_ups: Sequence[Mapping[str, Image.Image]],
    name_of: Callable[[int], str],
) -> bytes:
    totals = sum(review.counts.values(), Counter[int]())
    codes = sorted(code for code, _ in totals.most_common(_MOST_CLASSES))
    keys = {code: swatch(name_of(code), colour_of(code, name_of(code))) for code in codes}
    figures = {
        "files" if len(review.counts) > 1 else "file": f"{len(review.counts):,}",
        "points": f"{totals.total():,}",
        "places to look at": f"{len(review.places):,}",
        f"{review.area_unit} in those": f"{sum(place.area for place in review.places):,.0f}",
    }
    faults = (f"<p>Left out: {text(cause)}</p>" for cause in review.failed.values())
    body = [
        headline(figures), *faults, *_maps(overview, list(keys.values())), *_reasons(review),
        *_places(review, close_ups), *_counts(review, totals, keys, name_of),
    ]  # fmt: skip
    return page("Review of the labels", subject, body)


def _maps(overview: Overview, keys: list[str]) -> Iterator[str]:
    yield "<h2>Maps</h2><p>North is up. The numbers are the worst places.</p>"
    yield legend(keys) + figure("Classes", overview.classes)
    stops = ",".join(f"rgb{colour}" for colour in DENSITY_RAMP)
    ramp = f'<span class="ramp" style="background:linear-gradient(90deg,{stops})"></span>'
    yield f'<div class="pair">{figure("Hillshade of the ground", overview.hillshade)}<div>'
    yield figure("Density of ground points", overview.density)
    yield f"<p>0{ramp}{overview.most_density:g} or more to a m2</p></div></div>"


def _reasons(review: Review) -> Iterator[str]:
    def cells(reason: str) -> list[str]:
        areas = [place.area for place in review.places if place.reason == reason]
        meaning = f'<td style="text-align:left">{text(REASONS[reason].meaning)}'
        return [meaning, f"<td>{len(areas):,}", f"<td>{sum(areas):,.0f}"]

    yield f"<h2>Places</h2><p>{text(review.layer.name)} has all of them, worst first."
    yield "A place is a suspicion: either the file or the model may be wrong there.</p>"
    titles = ["Reason", "", "Places", f"Area, {review.area_unit}"]
    yield table(titles, ((reason, cells(reason)) for reason in REASONS))


def _places(review: Review, close_ups: Sequence[Mapping[str, Image.Image]]) -> Iterator[str]:
    titles, rows = review.table(LISTED)
    if not rows:
        return

    def link(rank: str) -> str:
        return f'<a href="#place-{rank}">{rank}</a>' if int(rank) <= len(close_ups) else rank

    yield "<h2>The worst places</h2><p>Each is outlined from above, and underlined in section.</p>"
    yield table(titles, ((link(rank), [f"<td>{text(c)}" for c in rest]) for rank, *rest in rows))
    for row, pictures in zip(rows, close_ups, strict=False):
        rank, reason, own, said, area, x, y, file = map(text, row)
        yield f'<h3 id="place-{rank}">{rank}. {reason.capitalize()}</h3>'
        yield f"<p>{area} {review.area_unit} at {x}, {y} in {file}."
        if own != said:
            yield f"The file says {own}, and the model {said}."
        yield f"{text(REASONS[reason].meaning)}</p>"
        yield f'<div class="place">{"".join(figure(*pair) for pair in pictures.items())}</div>'


def _counts(
    review: Review, totals: Counter[int], keys: Mapping[int, str], name_of: Callable[[int], str]
) -> Iterator[str]:
    yield "<h2>Classes</h2>" + table(
        ["Class", "Code", "Points", "Share"],
        (
            (keys[n], [f"<td>{n}", f"<td>{totals[n]:,}", f"<td>{totals[n] / totals.total():.1%}"])
            for n in keys
        ),
    )
    places = Counter(place.file for place in review.places)
    files = zip(short_names(review.counts), review.counts.values(), strict=True)
    yield "<h2>Files</h2>" + table(
        ["File", "Places", "Points", *map(name_of, keys)],
        (
            (
                text(name),
                [f"<td>{n:,}" for n in (places[name], own.total(), *(own[c] for c in keys))],
            )
            for name, own in files
        ),
    )
