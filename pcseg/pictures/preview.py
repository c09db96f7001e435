"""A picture of a labelled scan, with a legend and a scale bar."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageDraw

from pcseg.core.cloud import Cloud, count_codes
from pcseg.core.paths import as_text
from pcseg.pictures.colours import class_colours, colour_of
from pcseg.pictures.drawing import INK, PAPER, draw_scale_bar, font, save_png
from pcseg.pictures.top_view import TopView

_SIDE, _BORDER, _LEGEND, _LINE = 1200, 24, 300, 30  # pixels
_MOST_ENTRIES = 32


def write_preview(target: Path, sample: Cloud, name_of: Callable[[int], str], title: str) -> None:
    shown = sample[
        sample.is_usable([c for c in count_codes(sample.codes) if "noise" in name_of(c)])
    ]
    view = TopView(shown, _SIDE)
    entries = sorted(Counter(count_codes(sample.codes)).most_common(_MOST_ENTRIES))
    left, top = view.size[0] + 2 * _BORDER, 2 * _BORDER + 16
    height = max(view.size[1], _LINE * len(entries) + 70)
    image = Image.new("RGB", (left + _LEGEND, top + height + _BORDER), PAPER)
    image.paste(view.of_colours(class_colours(shown.codes, name_of)), (_BORDER, top))
    draw = ImageDraw.Draw(image)
    draw.text((_BORDER, top - 18), " ".join(as_text(title).split()), INK, font(22), "ls")
    for line, (code, count) in enumerate(entries):
        y, name = top + line * _LINE, name_of(code)
        draw.rectangle((left, y, left + 20, y + 20), colour_of(code, name))
        draw.text(
            (left + 30, y + 16),
            "  ".join([str(code), " ".join(name.split())])[:23],
            INK,
            font(16),
            "ls",
        )
        share = f"{count / len(sample):.1%}".replace("0.0%", "<0.1%", count < len(sample) / 100)
        draw.text((left + _LEGEND - _BORDER, y + 16), share, INK, font(16), "rs")
    draw_scale_bar(image, left, top + height, view.pixel_size, _LEGEND - _BORDER)
    save_png(target, image)
