"""Files that need a word from the user, through the command line."""

from pathlib import Path

import numpy as np
import pyproj
import pytest

from pcseg.io import open_scan
from scans import codes_in, write_las


def test_a_table_is_labelled_as_its_points_are(cli, refused, village):
    xyz = village.xyz[::8]
    np.savetxt("clean.xyz", xyz, "%.2f")
    rows = (f"P{n};{y:.2f};{x:.2f};{z:.2f}\n".replace(".", ",") for n, (x, y, z) in enumerate(xyz))
    Path("points.csv").write_text("".join(rows))
    assert "--columns" in refused("predict", "points.csv")
    cli("predict", "points.csv", "--columns", "name,y,x,z")
    cli("predict", "clean.xyz")
    with open_scan(Path("points.classified.ply")) as found:
        cloud = found.read()
    with open_scan(Path("clean.classified.ply")) as clean:
        assert np.array_equal(cloud.codes, clean.read().codes)
    assert np.allclose(cloud.xyz, xyz, rtol=0, atol=1e-6)


@pytest.mark.parametrize(("crs", "cause"), [(4978, "geocentric"), (4326, "do not fit")])
def test_a_wrong_crs_stops_predict_but_not_info(cli, refused, village, crs, cause):
    plot = village[::8]
    write_las(Path("a.las"), plot, xyz=plot.xyz + 1000, crs=crs)
    assert "--crs" in refused("predict", "a.las")
    described = cli("info", "a.las")
    assert f"{len(plot):,}" in described.out and "WGS 84" in described.out
    assert cause in described.err and "Extent" not in described.out
    assert "Extent" in cli("info", "a.las", "--crs", "EPSG:32631").out


def test_files_in_degrees_across_a_half_degree_are_one_scene(cli, village):
    local = pyproj.Proj(proj="tmerc", lon_0=5.5, lat_0=52.1, ellps="WGS84")
    x, y, z = (village.xyz - [35, 45, 0]).T  # most lie east, whose centre the survey takes too
    degrees = np.column_stack([*local(x, y, inverse=True), z])
    for name, rows in ("tiles/west", x < 0), ("tiles/east", x >= 0), ("whole", x < np.inf):
        write_las(
            Path(f"{name}.las"),
            village[rows],
            xyz=degrees[rows],
            crs=4326,
            scales=[1e-9, 1e-9, 0.01],
        )
    cli("predict", "tiles", "-o", "out")
    cli("predict", "whole.las")
    whole = codes_in("whole.classified.las")
    assert np.array_equal(codes_in("out/west.las"), whole[x < 0])
    assert np.array_equal(codes_in("out/east.las"), whole[x >= 0])


@pytest.mark.parametrize("command", ["predict", "eval", "train", "info", "view"])
def test_each_command_that_reads_scans_has_the_options(cli, command):
    words = cli(command, "--help").out.split()
    assert "--up" in words and "--columns" in words
