"""Files that need a word from the user, through the command line."""

from pathlib import Path

import numpy as np
import pytest

from pcseg.io import open_scan
from scans import write_las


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


@pytest.mark.parametrize("command", ["predict", "eval", "train", "info", "view"])
def test_each_command_that_reads_scans_has_the_options(cli, command):
    words = cli(command, "--help").out.split()
    assert "--up" in words and "--columns" in words
