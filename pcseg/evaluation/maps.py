"""The pictures of one file in the report."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from pcseg.core.cloud import Cloud
from pcseg.evaluation.codes import CodeMeanings, CodePairs, pair_keys
from pcseg.evaluation.comparison import PREDICTED
from pcseg.pictures.colours import RIGHT, WRONG, Colour
from pcseg.pictures.drawing import INK, draw_scale_bar
from pcseg.pictures.section import draw_section
from pcseg.pictures.top_view import TopView
from pcseg.scene.blocks import Box
from pcseg.scene.store import Store

_SIDE = 640  # pixels
_AREAS_ACROSS = 16
_SECTION_AREAS = 7  # the length of the section


@dataclass(frozen=True)
class Maps:
    above: dict[str, Image.Image]
    section: dict[str, Image.Image]
    thickness: float  # of the section, in metres


def draw_maps(
    store: Store, meanings: CodeMeanings, pairs: CodePairs, colours: Mapping[str, Colour]
) -> Maps:
    keys = pair_keys(*np.array(list(pairs)).T)
    named = [meanings.classes(*pair) for pair in pairs]
    palettes = [
        np.array([colours.get(pair[side] or "", RIGHT) for pair in named], np.uint8)
        for side in (0, 1)
    ]
    is_wrong, order = (
        np.array([bool(true) and true != said for true, said in named]),
        keys.argsort(),
    )

    def kinds_of(cloud: Cloud) -> np.ndarray:
        return order[
            keys.searchsorted(pair_keys(cloud.codes, cloud.fields[PREDICTED]), sorter=order)
        ]

    view, kinds = TopView(store.sample, _SIDE), kinds_of(store.sample)
    above = [*(view.of_colours(p[kinds]) for p in palettes), view.of_errors(is_wrong[kinds])]
    area = min(view.pixel_size * _SIDE / _AREAS_ACROSS, 30)
    x, y = _worst_place(store.sample.xyz, is_wrong[kinds], area)
    reach = area * _SECTION_AREAS * 0.5
    for image in above:
        ImageDraw.Draw(image).line([view.place(x - reach, y), view.place(x + reach, y)], INK, 3)
    draw_scale_bar(above[0], 16, view.size[1] - 16, view.pixel_size, _SIDE // 5)

    corners = np.array([[x - reach, y - area / 2], [x + reach, y + area / 2]]) // store.block_size
    cloud = store.window(Box.around(corners.astype(int))).scene.cloud
    cloud = cloud[np.abs(cloud.xyz[:, 0] - x) <= reach]
    # Thick enough to show something, even where points are sparse.
    aside = np.abs(cloud.xyz[:, 1] - y)
    half = min(max(area / 8, np.sort(aside)[:1500][-1]), area / 2)
    cloud = cloud[aside <= half]
    kinds = kinds_of(cloud)
    colourings = [*(p[kinds] for p in palettes), np.where(is_wrong[kinds, None], WRONG, RIGHT)]
    section = [
        draw_section(cloud.xyz[:, 0], cloud.xyz[:, 2], c, is_wrong[kinds]) for c in colourings
    ]
    titles = "Truth", "Prediction", "Errors"
    return Maps(
        dict(zip(titles, above, strict=True)), dict(zip(titles, section, strict=True)), 2 * half
    )


def _worst_place(xyz: np.ndarray, wrong: np.ndarray, area: float) -> np.ndarray:
    """A point in the middle of the errors of the square that has the most."""
    xy = xyz[wrong if wrong.any() else slice(None), :2]
    squares = np.floor(xy / area) @ [1, 1j]
    distinct, counts = np.unique(squares, return_counts=True)
    xy = xy[squares == distinct[counts.argmax()]]
    return xy[np.abs(xy - np.median(xy, axis=0)).sum(axis=1).argmin()]
