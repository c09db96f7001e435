"""Whatever the file's units, distances come out in true metres."""

import struct
import subprocess
import sys

import laspy
import numpy as np
import pyproj
import pytest

from pcseg.core.errors import PcsegError
from pcseg.io import ReadOptions, open_scan

FOOT, US_FOOT = 0.3048, 1200 / 3937
POINTS = np.random.default_rng(0).uniform(0, 300, (100, 3)) + np.array([6e5, 5e6, 0])


def geokeys(keys):
    entries = [(1, 1, 0, len(keys)), *((key, 0, 1, value) for key, value in keys.items())]
    payload = b"".join(struct.pack("<4H", *entry) for entry in entries)
    return laspy.VLR("LASF_Projection", 34735, "", payload)


def wkt(crs):
    return laspy.VLR("LASF_Projection", 2112, "", pyproj.CRS(crs).to_wkt().encode())


def in_degrees(lon, lat):
    lons, lats, _ = pyproj.Geod(ellps="WGS84").fwd(
        *np.full((2, 100), [[lon], [lat]]), POINTS[:, 0] * 50 % 360, POINTS[:, 1] - 5e6
    )
    return np.column_stack([lons, lats, POINTS[:, 2]])


@pytest.mark.parametrize(
    ("name", "xy", "z"),
    [
        ("v11_pf1_vertical_key.laz", 1, 1),
        ("v12_pf1_intl_feet.las", FOOT, FOOT),
        ("v12_userdef_feet.las", FOOT, FOOT),
        ("v12_epsg_metre_keys_usfeet.las", US_FOOT, US_FOOT),
        ("v12_synthetic_bad_wkt.las", 1, 1),
        ("v13_pf4_waveform_internal.las", 1, 1),
        ("v14_pf6_evlr.laz", US_FOOT, US_FOOT),
        ("v14_pf7_metre_xy_usfeet_z.las", 1, US_FOOT),
        ("v14_pf8_two_eb_vlrs.laz", 1, 1),
        ("copc_pf7.copc.laz", 1, US_FOOT),
    ],
)
def test_samples(data, read, name, xy, z):
    path = data / "formats" / name
    assert np.allclose(read(path).xyz, laspy.read(path).xyz * [xy, xy, z], rtol=1e-12)


def assert_true_distances(xyz, degrees):
    others = np.roll(degrees, 1, axis=0)
    _, _, true = pyproj.Geod(ellps="WGS84").inv(*degrees.T[:2], *others.T[:2])
    found = np.hypot(*(xyz - np.roll(xyz, 1, axis=0)).T[:2])
    assert np.allclose(found, true, rtol=2e-4, atol=1e-3)
    assert np.allclose(xyz[:, 2], degrees[:, 2])


@pytest.mark.parametrize(
    "name", ["v12_pf0_degrees.las", "v12_degrees_bad_bounds.las", "copc_degrees.copc.laz"]
)
def test_samples_in_degrees(data, read, name):
    xyz, degrees = read(data / "formats" / name).xyz, laspy.read(data / "formats" / name).xyz
    assert_true_distances(xyz, degrees)


@pytest.mark.parametrize("version", ["WKT1_GDAL", "WKT1_ESRI", "WKT2_2015", "WKT2_2019"])
@pytest.mark.parametrize(
    "crs", ["EPSG:2154", "EPSG:2994", "EPSG:2263+5703", "EPSG:26910+6360", "EPSG:2314"]
)
def test_a_prj_gives_the_units_that_proj_gives(make_ply, make_file, read, crs, version):
    make_file("scan.PRJ", pyproj.CRS(crs).to_wkt(version, pretty=True))
    factors = [axis.unit_conversion_factor for axis in pyproj.CRS(crs).axis_info]
    expected = POINTS * [*factors[:2], factors[-1]]
    assert np.allclose(read(make_ply(POINTS)).xyz, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("where", "xy", "z"),
    [
        ({"vlrs": [geokeys({3072: 2263})]}, US_FOOT, US_FOOT),
        ({"vlrs": [geokeys({3072: 26910, 4096: 6360})]}, 1, US_FOOT),
        ({"vlrs": [geokeys({3072: 26910, 3076: 9002, 4099: 9001})]}, FOOT, 1),
        ({"vlrs": [geokeys({3072: 32767, 3076: 9036})]}, 1000, 1000),
        ({"evlrs": [wkt("EPSG:2994")]}, FOOT, FOOT),
    ],
)
def test_records_in_the_file(make_las, read, where, xy, z):
    assert np.allclose(read(make_las(xyz=POINTS, **where)).xyz, POINTS * [xy, xy, z], atol=1e-3)


@pytest.mark.parametrize(
    ("options", "xy", "z"),
    [
        ({"units": "Metres"}, 1, 1),
        ({"units": "ftUS"}, US_FOOT, US_FOOT),
        ({"units": "m, us-ft"}, 1, US_FOOT),
        ({"crs": "EPSG:32631"}, 1, 1),
        ({"crs": "+proj=utm +zone=10 +units=us-ft +towgs84=1,2,3"}, US_FOOT, US_FOOT),
        ({"crs": "EPSG:32631", "units": "mm"}, 0.001, 0.001),
    ],
)
def test_options_override_the_file(make_las, read, options, xy, z):
    path = make_las(xyz=POINTS, vlrs=[wkt("EPSG:2994+8228")])
    assert np.allclose(read(path, **options).xyz, POINTS * [xy, xy, z], rtol=1e-9, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": "cubit"}, "--units 'cubit'"),
        ({"units": "m,m,m"}, "--units"),
        ({"crs": "nowhere"}, "--crs 'nowhere'"),
        ({"crs": "EPSG:4978"}, "geocentric"),
        ({"crs": "EPSG:4326"}, "do not fit its CRS"),
    ],
)
def test_impossible_options_are_refused(make_ply, read, options, message):
    with pytest.raises(PcsegError, match=message):
        read(make_ply(POINTS), **options)


def test_an_unreadable_prj_is_refused_until_overridden(make_ply, make_file, read):
    make_file("scan.prj", "Projection STATEPLANE\nUnits FEET\n")
    with pytest.raises(PcsegError, match=r"scan\.prj.*--units"):
        read(make_ply(POINTS))
    assert np.allclose(read(make_ply(POINTS), units="ft").xyz, POINTS * FOOT)


def test_metres_are_assumed_in_one_line(make_las):
    with open_scan(make_las()) as bare, open_scan(make_las("b.las", vlrs=[wkt(2154)])) as stated:
        assert ["metres are assumed" in note for note in bare.notes] == [True]
        assert (stated.notes, stated.describe()["units"]) == ([], "metres")


@pytest.mark.parametrize("place", [(5.3, 52.1), (-70.5, -33.5), (180, 65), (0, 0)])
@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:4979", "EPSG:3857", "ESRI:102100"])
def test_degrees_and_web_mercator_give_true_distances(make_ply, read, place, crs):
    degrees = in_degrees(*place)
    stored = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(*degrees.T)
    assert_true_distances(read(make_ply(np.transpose(stored)), crs=crs).xyz, degrees)


def stored_in(crs, degrees):
    xy = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(*degrees.T[:2])
    return np.column_stack([*xy, degrees[:, 2]])


@pytest.mark.parametrize(
    ("crs", "place"),
    [
        ("EPSG:3832", (170, -45)),  # Mercator
        ("EPSG:3832", (180, -40)),
        ("EPSG:3994", (175, -20)),  # Mercator that shrinks here
        ("EPSG:4087", (10, 60)),  # stretched one way only
        ("EPSG:6933", (10, 60)),  # equal in area, not in length
        ("EPSG:3413", (-45, 55)),  # polar
        ("EPSG:3034", (10, 50)),  # a wide cone
        ("ESRI:54008", (100, 50)),  # sheared
    ],
)
def test_stretched_projections_give_true_distances(make_ply, make_las, read, crs, place):
    stored = stored_in(crs, degrees := in_degrees(*place))
    assert_true_distances(read(make_ply(stored), crs=crs).xyz, degrees)
    records = [wkt(crs)] + [geokeys({3072: int(crs[5:])})] * crs.startswith("EPSG")
    for record in records:
        with open_scan(make_las(xyz=stored, vlrs=[record])) as scan:
            assert_true_distances(scan.read().xyz, degrees)
            assert scan.stated_bounds() is None


def test_a_stretched_projection_in_feet(make_ply, read):
    crs, degrees = "+proj=merc +lon_0=150 +datum=WGS84 +units=us-ft", in_degrees(170, -45)
    stored = stored_in(crs, degrees) / [1, 1, US_FOOT]
    assert_true_distances(read(make_ply(stored), crs=crs).xyz, degrees)


@pytest.mark.parametrize(
    ("crs", "place"), [(28992, (5.3, 52.1)), (2056, (8, 47)), (5070, (-96, 38)), (3832, (150, 2))]
)
def test_projections_that_are_nearly_true_stay_as_they_are(make_las, crs, place):
    stored = stored_in(crs, in_degrees(*place))
    with open_scan(make_las(xyz=stored, vlrs=[wkt(crs)])) as scan:
        assert np.allclose(scan.read().xyz, stored, rtol=0, atol=1e-5)
        assert np.allclose(scan.stated_bounds()[:2], stored.min(axis=0)[:2])


@pytest.mark.parametrize("version", ["WKT1_GDAL", "WKT1_ESRI", "WKT2_2019"])
@pytest.mark.parametrize(("vertical", "z"), [(5866, -1), (6358, -US_FOOT), (5703, 1)])
def test_depths_become_heights(make_ply, make_file, make_las, read, version, vertical, z):
    make_file("scan.prj", pyproj.CRS(f"EPSG:26910+{vertical}").to_wkt(version))
    with_keys = make_las("keys.las", xyz=POINTS, vlrs=[geokeys({3072: 26910, 4096: vertical})])
    for path in make_ply(POINTS), with_keys:
        assert np.allclose(read(path).xyz, POINTS * [1, 1, z])
        assert np.allclose(read(path, units="m").xyz, POINTS * [1, 1, np.sign(z)])
        assert np.allclose(read(path, up="z").xyz, POINTS * [1, 1, abs(z)])


def test_units_and_bounds_follow_the_axis_that_is_up(make_las):
    x, y, z = POINTS.T
    path = make_las(xyz=np.column_stack([x, z, -y]))
    with open_scan(path, ReadOptions(units="m,ft", up="y")) as scan:
        assert np.allclose(scan.read().xyz, POINTS * [1, 1, FOOT])
        assert scan.stated_bounds() is None
    with pytest.raises(PcsegError, match="--up"):
        ReadOptions(up="w")


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:3857", "EPSG:3832"])
@pytest.mark.parametrize("place", [(170.5, -45), (170, -45.5), (180, -44.5), (179.5, -45.5)])
def test_neighbours_across_a_half_degree_share_their_metres(make_las, crs, place):
    degrees = in_degrees(*place)
    sides = (degrees[:, 0] % 360 > place[0]) + 2 * (degrees[:, 1] > place[1])
    tiles = [degrees[sides == side] for side in range(4)]
    paths = [
        make_las(f"{number}.las", xyz=stored_in(crs, tile), vlrs=[wkt(crs)])
        for number, tile in enumerate([*tiles, in_degrees(140, -35)])
    ]

    def of_each(what, options):
        for path in paths:
            with open_scan(path, options) as scan:
                yield what(scan)

    options = ReadOptions().for_survey(of_each(lambda scan: scan.own_centre, ReadOptions()))
    *frames, far_frame = of_each(lambda scan: scan.frame(), options)
    assert len(set(frames)) == 1 and far_frame not in frames
    *clouds, far_cloud = of_each(lambda scan: scan.read().xyz, options)
    assert_true_distances(np.concatenate(clouds), np.concatenate(tiles))
    assert_true_distances(far_cloud, in_degrees(140, -35))


def test_strays_and_order_do_not_move_other_points(make_ply, read):
    degrees = in_degrees(5.3, 52.1)
    clean = read(make_ply(degrees), crs="EPSG:4326").xyz
    strays = [[0, 0, 0], [np.nan, 52, 0], [5, np.inf, 0], [1e300, 95, 0]]
    mixed = read(make_ply([*strays, *degrees[::-1]]), crs="EPSG:4326").xyz
    assert np.array_equal(mixed[:3:-1], clean)


@pytest.mark.parametrize("heights", [0, 1])
def test_plain_degrees_without_a_crs_are_refused(make_ply, read, heights):
    path = make_ply([*in_degrees(5.3, 52.1) * [1, 1, heights], [np.nan] * 3, [1e6] * 3])
    with pytest.raises(PcsegError, match=r"look like degrees.*--crs"):
        read(path)
    assert len(read(path, units="m")) == 102


@pytest.mark.parametrize("size", [(0, 0, 0), (0.1, 0.1, 0.1), (1, 1, 30), (40, 40, 10)])
def test_small_local_scans_are_not_taken_for_degrees(make_ply, read, size):
    xyz = np.random.default_rng(0).random((100, 3)) * size + 45
    assert np.array_equal(read(make_ply(xyz)).xyz, xyz)


def test_an_ordinary_scan_loads_no_heavy_library(make_las):
    script = (
        "import sys, pathlib, pcseg.io\n"
        "pcseg.io.open_scan(pathlib.Path(sys.argv[1])).read()\n"
        "print(*{'pyproj', 'laspy', 'laszip', 'torch', 'numba'} & set(sys.modules))"
    )
    path = make_las("a.laz", vlrs=[wkt(2154)])
    assert subprocess.check_output([sys.executable, "-c", script, path]).strip() == b""
