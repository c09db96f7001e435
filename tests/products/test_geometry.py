"""The triangulation, the outlines and their squaring, against SciPy and brute force."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from pcseg.core.cloud import Cloud
from pcseg.products.delaunay import FARTHEST, OUTER, Triangulation
from pcseg.products.grid import Grid, part_of
from pcseg.products.regions import is_cut, joined, trace
from pcseg.products.squaring import squared
from pcseg.products.terrain import terrain
from pcseg.scene.blocks import Box
from pcseg.scene.screening import store_cloud
from references import triangulated

SEEDS = st.integers(0, 2**32)


def triangles(*batches):
    mesh = Triangulation()
    for xy in batches:
        mesh.add(xy.astype(np.int32), np.zeros(len(xy)))
    corners = mesh.corners.reshape(-1, 3)
    inner = mesh.xy[corners[corners.min(axis=1) >= OUTER]].tolist()
    return {frozenset(map(tuple, own)): own for own in inner}


@given(SEEDS, st.integers(0, 60), st.sampled_from([2, 5, 1000]), st.sampled_from([1, 4000]))
def test_no_circle_holds_a_point_and_the_order_does_not_matter(seed, count, span, step):
    """A small span gives repeats, lines and points on one circle."""
    rng = np.random.default_rng(seed)
    xy = rng.integers(-span, span, (count, 2)) * step
    assert np.abs(xy).max(initial=0) < FARTHEST
    found = triangles(xy)
    assert found.keys() == triangles(*np.array_split(rng.permutation(xy), 3)).keys()
    for corners in found.values():
        # In Python's whole numbers, which cannot overflow.
        (ax, ay), (bx, by), (cx, cy) = (np.array(corners, object)[:, None] - xy).transpose(0, 2, 1)
        areas = bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx
        lifts = ax**2 + ay**2, bx**2 + by**2, cx**2 + cy**2
        assert (sum(areas) > 0).all()
        assert (sum(lift * area for lift, area in zip(lifts, areas, strict=True)) <= 0).all()


@settings(max_examples=15)
@given(SEEDS)
def test_any_tile_has_the_terrain_of_one_triangulation_of_all(seed):
    rng = np.random.default_rng(seed)
    xyz = rng.uniform(0, [300, 300, 5], (6000, 3)).round(3)
    for lake in rng.uniform([80, 80, 5], [220, 220, 70], (3, 3)):
        xyz = xyz[np.hypot(*(xyz[:, :2] - lake[:2]).T) > lake[2]]
    x, y = rng.integers(10, 250, 2).tolist()
    grid, box = Grid(1.0, 1.0), Box(x, y, x + 40, y + 30)
    store, wanted = store_cloud(Cloud.from_xyz(xyz), 0.5), np.ones((40, 30), bool)
    heights = terrain(store, lambda cloud: cloud.codes == 0, grid, box, wanted)
    expected = triangulated(xyz, *np.ix_(*grid.centres(box)))
    np.testing.assert_allclose(heights, expected, atol=1e-4)


@given(SEEDS, st.floats(0, 1), st.integers(1, 19))
def test_outlines_hold_just_their_pixels_however_the_image_is_cut(seed, share, cut):
    mask, box = np.random.default_rng(seed).random((20, 12)) < share, Box(0, 5, 20, 17)
    numbers, outlines = trace(mask, box)
    assert np.array_equal(numbers + 1, ndimage.label(mask)[0])
    x, y = np.ix_(*Grid(1, 1).centres(box))
    for number, outline in enumerate(outlines):
        assert outline.is_valid
        assert np.array_equal(shapely.contains_xy(outline, x, y), numbers == number)
    whole, pieces = [], []
    for tile in box._replace(x1=cut), box._replace(x0=cut):
        for outline in trace(part_of(mask, box, tile), tile)[1]:
            (pieces if is_cut(outline, tile) else whole).append(outline)
    whole += [outline for outline, _ in joined(pieces)]
    assert len(whole) == len(outlines)
    assert all(own.is_valid and shapely.equals(own, outlines).any() for own in whole)


@settings(max_examples=40)
@given(SEEDS, st.floats(0.5, 3), st.floats(1, 25))
def test_any_blob_is_squared_into_a_valid_polygon_of_its_size(seed, smoothness, worth):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(50, 50)), smoothness)
    _, outlines = trace(noise > 0, Box(0, 0, 50, 50))
    for outline, shape in zip(outlines, squared(outlines, worth), strict=True):
        assert shape.geom_type == "Polygon" and shape.is_valid and not shape.is_empty
        assert outline.area < 30 or shape.area == pytest.approx(outline.area, rel=0.3)


def staircase(shape):
    box = Box(-80, -80, 80, 80)
    return trace(shapely.contains_xy(shape, *np.ix_(*Grid(1, 1).centres(box))), box)[1]


@settings(max_examples=30)
@given(st.floats(0, 90))
def test_a_square_building_gets_right_angles_at_any_heading(heading):
    plan = (
        shapely.box(-45, -30, 45, 30) - shapely.box(10, 0, 45, 30) - shapely.box(-30, -15, -5, 10)
    )
    plan = shapely.affinity.rotate(plan, heading, (0.3, 0.1))
    [shape] = squared(staircase(plan), 25)
    sides = np.diff(np.array(shape.exterior.coords) @ [1, 1j])
    np.testing.assert_allclose(np.abs(np.angle(sides / np.roll(sides, 1))), np.pi / 2)
    assert len(sides) == 6 and len(shape.interiors) == 1
    assert shape.symmetric_difference(plan).area < 0.04 * plan.area


def test_a_round_or_slanted_building_is_not_squared():
    for plan in shapely.Point(0, 0).buffer(50), shapely.Polygon([(-60, 0), (60, 0), (-60, 70)]):
        [shape] = squared(staircase(plan), 25)
        assert shape.hausdorff_distance(plan) < 3
