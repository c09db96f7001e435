"""Line charts of a training run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from pcseg.pictures.drawing import FAINT, INK, PAPER, font, round_below, save_png

_PANEL = np.array([640, 440])
_CORNER, _AREA = np.array([70, 380]), np.array([540, -320])  # of the plot, from its lower left
_LINE = (40, 110, 190)


def write_curves(target: Path, curves: Mapping[str, Sequence[tuple[float, float]]]) -> None:
    """One chart for each title, of values by step."""
    image = Image.new("RGB", (_PANEL[0] * len(curves), _PANEL[1]), PAPER)
    for number, (title, points) in enumerate(curves.items()):
        image.paste(_chart(title, np.reshape(points, (-1, 2))), (_PANEL[0] * number, 0))
    save_png(target, image)


def _chart(title: str, points: np.ndarray) -> Image.Image:
    image = Image.new("RGB", tuple(_PANEL), PAPER)
    draw = ImageDraw.Draw(image)
    draw.text((_CORNER[0], 36), title + ("" if len(points) else ": none yet"), INK, font(20), "ls")
    if not len(points):
        return image
    low, high = points.min(axis=0) * [0, 1], points.max(axis=0)
    steps = np.array([round_below(span / 3) for span in np.maximum(high - low, [3, 0.003])])
    low, high = np.floor(low / steps) * steps, np.ceil(high / steps + 1e-9) * steps

    def place(x: float, y: float) -> tuple[float, float]:
        across, up = _CORNER + ([x, y] - low) / (high - low) * _AREA
        return across, up

    for x in np.arange(low[0], high[0] + steps[0] / 2, steps[0]):
        draw.text((place(x, 0)[0], _CORNER[1] + 8), f"{x:,.0f}", INK, font(14), "mt")
    for y in np.arange(low[1], high[1] + steps[1] / 2, steps[1]):
        draw.line([place(low[0], y), place(high[0], y)], FAINT)
        draw.text((_CORNER[0] - 8, place(0, y)[1]), f"{y:.4g}", INK, font(14), "rm")
    draw.text((_CORNER[0] + _AREA[0] / 2, _CORNER[1] + 32), "step", INK, font(14), "mt")
    draw.line([place(*point) for point in points], _LINE, 2, "curve")
    for point in points if len(points) < 20 else ():
        draw.circle(place(*point), 4, _LINE)
    return image
