from pathlib import Path

import pytest

from pcseg.core.errors import PcsegError
from pcseg.io import default_output, find_scans, open_scan, output_name


@pytest.mark.parametrize(
    ("name", "default", "in_folder"),
    [
        ("scan.las", "scan.classified.las", "scan.las"),
        ("a.b.LAZ", "a.b.classified.LAZ", "a.b.LAZ"),
        ("scan.copc.laz", "scan.classified.copc.laz", "scan.copc.laz"),
        ("scan.PCD", "scan.classified.ply", "scan.ply"),
    ],
)
def test_output_names(name, default, in_folder):
    assert default_output(Path("tiles", name)) == Path("tiles", default)
    assert output_name(Path("tiles", name)) == in_folder


def test_folders_are_searched(tmp_path):
    wanted = [tmp_path / name for name in ("a.LAS", "b/c.copc.laz", "d.ply")]
    output = tmp_path / "e.classified.copc.laz"
    for path in [*wanted, output, *(tmp_path / n for n in ("._a.las", ".git/f.las", "a.prj"))]:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    assert find_scans([tmp_path, wanted[0]]) == wanted
    assert find_scans([output]) == [output]


def test_linked_folders_are_searched_and_loops_end(tmp_path):
    for name in "here", "elsewhere":
        (tmp_path / name).mkdir()
    (tmp_path / "elsewhere/a.las").touch()
    (tmp_path / "here/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "here")
    if not (tmp_path / "here/link").is_symlink():
        pytest.skip("Wine reports success, and makes no link")
    assert find_scans([tmp_path / "here"]) == [tmp_path / "here/link/a.las"]


def test_csv_and_txt_files_are_scans_only_when_named(tmp_path):
    scan, table, _ = paths = [tmp_path / name for name in ("a.las", "b.CSV", "readme.txt")]
    for path in paths:
        path.touch()
    assert find_scans([tmp_path]) == find_scans([tmp_path / "*"]) == [scan]
    assert find_scans([table]) == find_scans([tmp_path / "*.CSV"]) == [table]
    assert default_output(table).name == "b.classified.ply"


def test_finding_nothing_is_an_error(tmp_path):
    with pytest.raises(PcsegError, match="holds no scans"):
        find_scans([tmp_path])
    with pytest.raises(PcsegError, match=r"gone\.las: there is no such file"):
        find_scans([tmp_path / "gone.las"])


@pytest.mark.parametrize(("name", "message"), [("a.e57", "not a scan"), ("a.las", "not a LAS")])
def test_other_files_are_refused(make_file, name, message):
    with pytest.raises(PcsegError, match=message):
        open_scan(make_file(name, "text"))
