"""What all the pictures share."""

import math
from contextlib import suppress
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from pcseg.core.safe import atomic_write

PAPER, INK, FAINT = (255, 255, 255), (33, 37, 41), (222, 226, 230)


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def round_below(value: float) -> float:
    """The nearest of 1, 2 and 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return max(step for step in (1, 2, 5) if step * power <= value * 1.0001) * power


def draw_scale_bar(image: Image.Image, x: int, y: int, pixel_size: float, room: int) -> None:
    """With its lower left corner at (x, y), and at most `room` pixels long."""
    metres, draw = round_below(room * pixel_size), ImageDraw.Draw(image)
    length, label = metres / pixel_size, f"{metres:,g} m"
    width = max(length, draw.textlength(label, font(16)))
    draw.rectangle((x - 8, y - 36, x + width + 8, y + 8), PAPER)
    draw.rectangle((x, y - 6, x + length, y), PAPER, INK)
    draw.rectangle((x, y - 6, x + length / 2, y), INK)
    draw.text((x, y - 12), label, INK, font(16), "ls")


def save_png(target: Path, image: Image.Image) -> None:
    (texts := PngInfo()).add_text("Software", "pcseg")
    with atomic_write(target) as file:
        image.save(file, "PNG", compress_level=3, pnginfo=texts)


def is_own_png(path: Path) -> bool:
    with suppress(OSError), Image.open(path, formats=["PNG"]) as image:
        return image.info.get("Software") == "pcseg"
    return False
