"""The pictures of one place: from above in both opinions, and in section."""

from collections.abc import Callable

import numpy as np
import shapely
from PIL import Image, ImageDraw

from pcseg.pictures.colours import class_colours
from pcseg.pictures.drawing import INK, PAPER, draw_scale_bar
from pcseg.pictures.section import draw_section
from pcseg.pictures.top_view import TopView
from pcseg.review.opinions import MODEL
from pcseg.scene.blocks import Box
from pcseg.scene.store import Store

_SIDE, _SECTION_WIDTH = 360, 800  # pixels
_LEAST_REACH, _MOST_REACH = 15, 120  # metres
_MOST_POINTS = 300_000
_SECTION_POINTS = 1200  # enough to show something, even where points are sparse


def draw_close_up(
    store: Store, outline: shapely.Polygon, spacing: float, name_of: Callable[[int], str]
) -> dict[str, Image.Image]:
    """By title. Empty if no point is near."""
    middle = np.array(outline.point_on_surface().coords[0])
    width = np.abs(np.reshape(outline.bounds, (2, 2)) - middle).max()
    reach = np.clip(max(1.3 * width, 16 * spacing), _LEAST_REACH, _MOST_REACH)
    corners = (middle + np.array([[-reach], [reach]])) // store.block_size
    box = Box.around(corners.astype(int))
    step = int(store.counts[store.blocks_in(box)].sum() // _MOST_POINTS) + 1
    cloud = store.read(box, lambda rows: rows[::step])
    cloud = cloud[(np.abs(cloud.xyz[:, :2] - middle) <= reach).all(axis=1)]
    if not len(cloud):
        return {}
    view, (x, y) = TopView(cloud, _SIDE), middle
    colours = [class_colours(codes, name_of) for codes in (cloud.codes, cloud.fields[MODEL])]
    above = [view.of_colours(own) for own in colours]
    for image in above:
        draw = ImageDraw.Draw(image)
        draw.line([view.place(x - reach, y), view.place(x + reach, y)], INK, 1)
        for ring in shapely.get_rings(outline):
            corners = [view.place(*corner) for corner in ring.coords]
            draw.line(corners, PAPER, 6)
            draw.line(corners, INK, 2)
    draw_scale_bar(above[0], 14, view.size[1] - 14, view.pixel_size, _SIDE // 4)

    aside = np.abs(cloud.xyz[:, 1] - y)
    near = aside <= np.clip(np.sort(aside)[:_SECTION_POINTS][-1], 1, max(4 * spacing, 1))
    near[aside.argmin()] = True
    xs, ys, zs = cloud.xyz[near].T
    is_inside = shapely.contains_xy(outline, xs, ys)
    section = draw_section(xs, zs, colours[0][near], is_inside, _SECTION_WIDTH, underline=True)
    titles = "The file", "The model", "The file, along the line"
    return dict(zip(titles, [*above, section], strict=True))
