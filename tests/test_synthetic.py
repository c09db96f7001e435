import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from pcseg.synthetic import generate_scene
from pcseg.synthetic.geometry import Code, Lobes, Rect, Shape
from pcseg.synthetic.landform import Terrain
from pcseg.synthetic.rays import Rays
from pcseg.synthetic.scanner import scan
from pcseg.synthetic.site import Site

seeds = st.integers(0, 2**63)
few = settings(max_examples=10)
NO_FOLIAGE = Lobes(*np.empty((len(Lobes._fields), 0)))


def level_site(seed):
    rng = np.random.default_rng(seed)
    terrain = Terrain(rng, 40)
    terrain.heights[:] = terrain.landform[:] = 0
    return Site(rng, terrain)


def test_the_seed_decides_the_scene():
    first, again, other = (generate_scene(seed, size=40, density=2) for seed in (1, 1, 2))
    assert all(map(np.array_equal, first.columns, again.columns, strict=True))
    assert not np.array_equal(first.xyz[:100], other.xyz[:100])


@pytest.mark.parametrize(("size", "density"), [(20, 60), (100, 5), (600, 0.2)])
def test_pulses_fill_the_square_at_the_density(size, density):
    cloud = generate_scene(3, size=size, density=density)
    assert cloud.xyz.dtype == np.float64 and cloud.xyz.flags.c_contiguous
    assert np.isfinite(cloud.xyz).all() and not cloud.withheld.any()
    assert cloud.xyz[:, :2].min() >= 0 and cloud.xyz[:, :2].max() < size
    assert (cloud.return_number == 1).sum() / size**2 == pytest.approx(density, rel=0.15)


@few
@given(seeds)
def test_the_smallest_sparsest_scene_has_points(seed):
    assert len(generate_scene(seed, size=20, density=0.2)) > 30


@few
@given(seeds)
def test_a_scene_holds_every_kind_of_thing(seed):
    codes = set(generate_scene(seed, size=80, density=2).codes)
    assert {1, 2, 5, 6} <= codes <= {1, 2, 3, 4, 5, 6}


def test_a_bridge_and_a_power_line_stand_clear_of_the_ground():
    cloud = generate_scene(36, size=120, density=4, bridge=True, power_line=True)
    ground = cloud.xyz[cloud.codes == Code.GROUND]
    for code in Code.BRIDGE, Code.WIRE:
        points = cloud.xyz[cloud.codes == code]
        _, nearest = KDTree(ground[:, :2]).query(points[:, :2])
        assert len(points) > 50 and np.median(points[:, 2] - ground[nearest, 2]) > 2


@few
@given(seeds)
def test_returns_are_consistent(seed):
    cloud = generate_scene(seed, size=60, density=3)
    number, total = cloud.return_number, cloud.number_of_returns
    assert ((number >= 1) & (number <= total) & (total <= 7)).all()
    assert (number == total)[cloud.codes == Code.GROUND].all()
    # Away from the border, a pulse's next return is the next point, and it lies lower.
    central = (abs(cloud.xyz[:, :2] - 30) < 10).all(axis=1)
    rows = np.flatnonzero(central & (number < total))
    assert (number[rows + 1] == number[rows] + 1).all()
    assert (total[rows + 1] == total[rows]).all()
    assert (cloud.xyz[rows + 1, 2] < cloud.xyz[rows, 2]).all()


@few
@given(seeds)
def test_a_building_hides_the_ground_and_shows_a_facade(seed):
    site = level_site(seed)
    site.add(Shape.BOX, Rect(20, 20, 0, 16, 16), bottom=-1, height=11)
    cloud = scan(site, NO_FOLIAGE, density=10)
    z, distance = cloud.xyz[:, 2], abs(cloud.xyz[:, :2] - 20).max(axis=1)
    covered = distance < 7.2  # a pulse that splits on an edge lands up to a beam width further in
    assert (cloud.codes[covered] == Code.BUILDING).all()
    assert z[covered] == pytest.approx(10, abs=0.6)
    assert (cloud.codes[distance > 8.5] == Code.GROUND).all()
    facade = (z > 1) & (z < 9)
    assert facade.any() and distance[facade] == pytest.approx(8, abs=0.3)


@few
@given(seeds)
def test_porous_foliage_lets_pulses_through_and_is_coded_by_height(seed):
    bush = Lobes(*np.array([[20, 20, 1, 12, 3, 2, 0.2]]).T)
    cloud = scan(level_site(seed), bush, density=10)
    beneath = cloud[np.hypot(*(cloud.xyz[:, :2] - 20).T) < 8]
    assert (beneath.return_number[beneath.codes == Code.GROUND] > 1).any()
    leaves = cloud[cloud.codes != Code.GROUND]
    z = leaves.xyz[:, 2]
    assert np.array_equal(leaves.codes, 3 + (z >= 0.5) + (z >= 1.5))


@pytest.mark.parametrize(
    ("shape", "surface"),
    [
        (Shape.GABLE, lambda x, y: 1 - abs(y)),
        (Shape.PYRAMID, lambda x, y: 1 - np.maximum(abs(x), abs(y))),
        (Shape.SHED, lambda x, y: (1 - y) / 2),
    ],
)
def test_slanted_rays_land_on_a_turned_roof(shape, surface):
    site = level_site(0)
    site.add(shape, Rect(20, 20, np.pi / 2, 12, 8), bottom=5, height=3)
    aims = np.vstack([site.rng.uniform(0, 40, (2, 8000)), np.zeros(8000)])
    rays = Rays(aims, lean=np.array([0.3, -0.2]), spacing=0.5)
    hits = rays.hit_solids(shape, site.solids()[shape], beam=0.1)
    east, north = rays.at(hits.ray, hits.z)
    x, y = (north - 20) / 6, (20 - east) / 4
    on_top = np.maximum(abs(x), abs(y)) < 0.999
    assert on_top.sum() > 300
    assert hits.z[on_top] == pytest.approx(5 + 3 * surface(x, y)[on_top], abs=1e-3)
    assert 0.8 < hits.stops.mean() < 1
