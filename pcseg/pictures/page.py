"""The parts of an HTML page that needs no other file."""

import base64
import io
from collections.abc import Iterable, Mapping
from html import escape
from itertools import takewhile
from pathlib import Path

from PIL import Image

from pcseg.core.paths import as_text
from pcseg.pictures.colours import Colour


def page(title: str, subject: str, body: Iterable[str]) -> bytes:
    """The subject is text, and the body HTML."""
    return "\n".join([
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        f'<meta name="viewport" content="width=device-width"><title>{title}</title>',
        f"<style>{Path(__file__).with_suffix('.css').read_text('utf-8')}</style>",
        f"<h1>{title}</h1><p>{text(subject)}</p>", *body, "</html>",
    ]).encode()  # fmt: skip


def headline(figures: Mapping[str, str]) -> str:
    cells = "".join(f"<div><b>{value}</b>{text(name)}</div>" for name, value in figures.items())
    return f'<div class="figures">{cells}</div>'


def table(titles: Iterable[str], rows: Iterable[tuple[str, Iterable[str]]]) -> str:
    """The titles are text. Each row's heading and cells are HTML."""
    head = "".join(f"<th>{text(title)}" for title in titles)
    body = "".join(f"<tr><th>{heading}{''.join(cells)}" for heading, cells in rows)
    return f'<div class="table"><table><thead><tr>{head}<tbody>{body}</table></div>'


def swatch(name: str, colour: Colour) -> str:
    return f'<i style="background:rgb{colour}"></i>{text(name)}'


def legend(keys: Iterable[str]) -> str:
    return f'<p class="legend"><span>{"</span> <span>".join(keys)}</span></p>'


def figure(title: str, image: Image.Image) -> str:
    image.save(data := io.BytesIO(), "WEBP", quality=88)
    source = f"data:image/webp;base64,{base64.b64encode(data.getvalue()).decode()}"
    return f'<figure><figcaption>{title}</figcaption><img alt="{title}" src="{source}"></figure>'


def text(name: str) -> str:
    return escape(as_text(name))


def short_names(paths: Iterable[str | Path]) -> list[str]:
    """Files go by their paths below the folder that holds them all."""
    files = list(map(Path, paths))
    levels = zip(*(file.parent.parts for file in files), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    return [as_text(str(Path(*file.parts[shared:]))) for file in files]
