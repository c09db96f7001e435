import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcseg.model.features import SHAPE_COLUMNS
from pcseg.scene.pyramid import build_pyramid


def pyramid_of(xyz, features, levels, grid_size=0.5):
    rows = np.arange(len(xyz), dtype=np.uint32)
    return build_pyramid(xyz, rows, features.astype(np.float32), np.zeros(3), grid_size, levels)


@given(st.integers(0, 2**16), st.sampled_from([1, 2, 400]), st.sampled_from([0, 0.3, 5, 300]))
def test_each_cell_holds_the_barycentre_and_mean_features_of_its_points(seed, count, spread):
    rng = np.random.default_rng(seed)
    xyz, features = rng.normal(0, spread, (count, 3)), rng.random((count, 2))
    cell_of_point = np.arange(count)
    for number, level in enumerate(pyramid_of(xyz, features, levels=4)):
        cell_of_point = level.parents[cell_of_point]
        cells = np.floor(xyz / 0.5 / 2**number)
        assert len(level.points) == len(np.unique(cells, axis=0))
        together = (cells[:, None] == cells).all(axis=2)
        means = together @ np.hstack([xyz, features]) / together.sum(axis=1, keepdims=True)
        found = np.hstack([level.points, level.features[:, SHAPE_COLUMNS:]])[cell_of_point]
        np.testing.assert_allclose(found, means, atol=1e-4)
        assert np.isfinite(level.features).all()


@pytest.mark.parametrize("slope", [0, 0.3, 1])
def test_shape_features_match_an_eigendecomposition(slope):
    rng = np.random.default_rng(0)
    xyz = rng.uniform(0, 6, (5000, 3))
    xyz[:, 2] = 1 + slope * xyz[:, 0] + rng.normal(0, 0.1, 5000)
    shape = pyramid_of(xyz, np.empty((5000, 0)), levels=5)[-1].features[0]
    values, vectors = np.linalg.eigh(np.cov(xyz.T))
    assert (shape[3] / 4) ** 2 * 8 == pytest.approx(values[0] ** 0.5, rel=0.02)
    assert shape[5] == pytest.approx(vectors[2, 0] ** 2, abs=0.01)
