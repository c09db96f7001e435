import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pcseg.core.cloud import Cloud
from pcseg.scene.blocks import GRID_OFFSET, Box
from pcseg.scene.grouping import group
from pcseg.scene.scene import Scene
from pcseg.scene.tiling import batches, tiles


@st.composite
def scenes(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    count = draw(st.sampled_from([0, 1, 2, 50, 2000]))
    spread = rng.choice([0.1, 30, 1e6], (count, 1), p=[0.3, 0.69, 0.01])
    xyz = rng.normal(0, 1, (count, 3)) * spread + draw(st.sampled_from([0, -4e6, 6e6]))
    return Scene(Cloud.from_xyz(xyz), grid_size=0.5)


@given(st.lists(st.integers(0, 20) | st.integers(0, 2**62), max_size=300), st.integers(0, 100))
def test_grouping_matches_numpy(keys, expected):
    keys = np.array(keys, np.int64)
    for ours, theirs in zip(
        group(keys, expected), np.unique(keys, return_inverse=True), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)


@given(scenes(), st.sampled_from([None, 1, 20, 60]), st.sampled_from([10, 500_000]))
def test_tiles_hold_every_point_once_and_keep_their_limits(scene, tile_size, points):
    rows = [np.empty(0, int)]
    for batch in batches(scene, tiles(scene, tile_size, points)):
        for box in batch:
            blocks = scene.blocks_in(box)
            rows.append(scene.rows_in(blocks))
            assert len(rows[-1]) <= 4 * points or len(blocks) == 1
            assert max(box.x1 - box.x0, box.y1 - box.y0) * 8 <= max(8, tile_size or 384)
    assert sorted(np.concatenate(rows)) == list(range(len(scene.cloud)))


@given(scenes(), st.integers(0, 5))
def test_a_box_and_its_raster_match_brute_force(scene, reach):
    if not len(scene.cloud):
        assert len(scene.blocks_in(Box(0, 0, 9, 9))) == 0
        return
    pixels = np.floor(scene.cloud.xyz[:, :2] - GRID_OFFSET).astype(int)
    box = Box.around(pixels[:1] // 8).grown(reach)
    inside = np.flatnonzero(((pixels // 8 >= box[:2]) & (pixels // 8 < box[2:])).all(axis=1))
    assert sorted(scene.rows_in(scene.blocks_in(box))) == list(inside)
    image, covered = scene.raster(scene.floors, box)
    expected, at = (
        np.full_like(image, np.inf),
        tuple((pixels[inside] - np.multiply(covered[:2], 8)).T),
    )
    np.minimum.at(expected, at, scene.cloud.xyz[inside, 2].astype(np.float32))
    np.testing.assert_array_equal(image, expected)
    np.testing.assert_array_equal(
        scene.pixels_in(covered, inside), np.ravel_multi_index(at, image.shape)
    )
