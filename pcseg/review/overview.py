"""Maps of a whole block, from a sample of its points."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from pcseg.core.cloud import Cloud
from pcseg.pictures.colours import class_colours
from pcseg.pictures.drawing import INK, PAPER, draw_scale_bar, font, round_below
from pcseg.pictures.top_view import TopView
from pcseg.products.delaunay import Triangulation
from pcseg.products.rasters import hillshade
from pcseg.products.terrain import in_winding_order, interpolate, on_lattice

IS_GROUND = "is_ground"  # a field of the sample
DENSITY_RAMP = (190, 30, 45), (250, 215, 120), (120, 190, 160), (30, 85, 150)

_SIDE = 1124  # pixels
_STEPS = 1000  # to a pixel, in the triangulation
_LONGEST_SIDE = _SIDE // 3  # of a triangle, so that the ground does not join distant files


class Overview(NamedTuple):
    classes: Image.Image  # with the number of each place
    hillshade: Image.Image
    density: Image.Image
    most_density: float  # ground points to a m2, at the end of the ramp


def draw_overview(
    sample: Cloud, share: float, marks: Sequence[tuple[float, float]], name_of: Callable[[int], str]
) -> Overview:
    """The sample is this share of all the points."""
    view, is_ground = TopView(sample, _SIDE), sample.fields[IS_GROUND]
    classes = view.of_colours(class_colours(sample.codes, name_of))
    draw_scale_bar(classes, 16, view.size[1] - 16, view.pixel_size, _SIDE // 6)
    draw = ImageDraw.Draw(classes)
    for number, mark in reversed(list(enumerate(marks, 1))):
        middle = np.clip(view.place(*mark), 14, np.subtract(view.size, 14)).tolist()
        draw.circle(middle, 13, PAPER, INK, 2)
        draw.text(middle, str(number), INK, font(15), "mm")
    densities = view.densities(is_ground / share)
    most = round_below(2 * max(np.quantile(densities, 0.9), densities.max() / 10, 0.005))
    stops = np.linspace(0, most, len(DENSITY_RAMP))
    colours = np.dstack([np.interp(densities, stops, band) for band in np.transpose(DENSITY_RAMP)])
    return Overview(classes, _shaded(view, sample.xyz[is_ground]), view.of_cells(colours), most)


def _shaded(view: TopView, ground: np.ndarray) -> Image.Image:
    x, y = view.place(*ground.T[:2])
    is_shown = (np.minimum(x, y) >= 0) & (np.maximum(x, y) <= _SIDE)
    mesh, shape = Triangulation(), np.add(view.size, 2)
    mesh.add(*on_lattice(np.column_stack([x, y, ground[:, 2]]), is_shown, -1.0, -1.0, _STEPS))
    order = in_winding_order(np.ones(shape, np.bool_))
    places = ((np.column_stack(np.divmod(order, shape[1])) + 0.5) * _STEPS).astype(np.int32)
    heights = np.empty(shape, np.float32)
    triangles = mesh.triangles_at(places)
    heights.flat[order] = interpolate(mesh.xy, mesh.z, triangles, places, _LONGEST_SIDE * _STEPS)
    shade = hillshade(heights, view.pixel_size, -view.pixel_size).T  # a picture's y runs south
    return view.without_voids(Image.fromarray(np.where(shade, shade, 255).astype(np.uint8)))
