"""A slice of a scan from the side, at true proportions."""

import numpy as np
from PIL import Image

from pcseg.pictures.drawing import INK, PAPER, draw_scale_bar

_TALLEST, _BORDER, _FOOT = 300, 12, 52  # pixels


def draw_section(
    along: np.ndarray,
    z: np.ndarray,
    colours: np.ndarray,
    top: np.ndarray,
    width: int = 1400,
    *,
    underline: bool = False,
) -> Image.Image:
    """The points marked `top` are drawn over the others, and may be underlined."""
    low, high = np.quantile(z, [0.001, 0.999])
    if top.any():
        low, high = min(low, np.median(z[top])), max(high, np.median(z[top]))
    pixel_size = max(np.ptp(along) / (width - 2 * _BORDER), (high - low) / _TALLEST, 1e-4)
    height = int((high - low) / pixel_size) + _BORDER + _FOOT
    pixels = np.full((height, width, 3), PAPER, np.uint8)
    x = ((along - (along.min() + along.max()) / 2) / pixel_size + width / 2).astype(int)
    y = ((high - z) / pixel_size + _BORDER).clip(0, height).astype(int)
    dot = 3 if len(z) > 3_000 else 5
    for layer in ~top, top:
        layer = layer & (y > 0) & (y < height - dot)
        for dx, dy in np.ndindex(dot, dot):
            pixels[y[layer] + dy, x[layer] + dx] = colours[layer]
    if underline and top.any():
        pixels[12 - _FOOT : 15 - _FOOT, x[top].min() : x[top].max() + dot] = INK
    image = Image.fromarray(pixels)
    draw_scale_bar(image, _BORDER, height - 4, pixel_size, 200)
    return image
