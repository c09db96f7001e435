"""The input is never harmed, and an output is whole or absent."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from pcseg.core.cloud import Cloud
from pcseg.core.errors import PcsegError
from pcseg.core.safe import atomic_write, check_writable
from pcseg.core.spill import Spill
from pcseg.io import open_scan
from scans import write_las

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links or limits")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def write_in_child(source, target, setup="", advance="len"):
    script = (
        "import os, pathlib, signal, sys\nfrom pcseg.io import open_scan\n"
        "scan = open_scan(pathlib.Path(sys.argv[1]))\n"
        f"{setup}\nscan.write(pathlib.Path(sys.argv[2]), None, {{}}, lambda _: {advance})"
    )
    command = [sys.executable, "-c", script, source, target]
    return subprocess.run(command, capture_output=True, text=True)


def test_an_existing_output_needs_overwrite(make_file):
    target = make_file("out.json", "old")
    with pytest.raises(PcsegError, match="--overwrite"):
        check_writable(target, overwrite=False)
    check_writable(target, overwrite=True)
    with atomic_write(target) as out:
        out.write(b"new")
        assert target.read_text() == "old"
    assert contents(target.parent) == {"out.json": b"new"}


def test_permissions_are_those_of_any_new_file(make_file, tmp_path):
    with atomic_write(tmp_path / "out") as out:
        out.write(b"new")
    assert (tmp_path / "out").stat().st_mode == make_file("plain", "").stat().st_mode


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing/b.las", "no folder"),
        ("folder.las", "is a folder"),
        ("b.ply", r"must end in \.las or \.laz"),
        ("b" * 300 + ".las", "cannot be written"),
    ],
)
def test_a_bad_output_is_refused_early(make_las, tmp_path, name, message):
    (tmp_path / "folder.las").mkdir()
    with open_scan(make_las()) as scan, pytest.raises(PcsegError, match=message):
        scan.check_output(tmp_path / name, overwrite=True, codes=[], fields={})


def test_a_read_only_folder_is_refused_early(tmp_path):
    tmp_path.chmod(0o500)
    if os.access(tmp_path, os.W_OK):
        pytest.skip("this user can write anywhere")
    with pytest.raises(PcsegError, match="cannot be written"):
        check_writable(tmp_path / "out", overwrite=False)


@pytest.mark.parametrize(("name", "fix"), [("a.las", "Make room"), ("a.laz", "--temp-dir")])
def test_too_little_space_is_refused_early(make_las, relabel, monkeypatch, name, fix):
    monkeypatch.setattr("pcseg.core.spill.RAM_BYTES", 0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5000))
    with pytest.raises(PcsegError, match=f"are free.*{fix}"):
        relabel(make_las(name), "b.las")


@pytest.mark.parametrize("link", [None, os.link, pytest.param(os.symlink, marks=posix_only)])
def test_the_input_is_never_the_output(make_las, tmp_path, link):
    source = target = make_las()
    if link:
        link(source, target := tmp_path / "link.las")
    before = contents(tmp_path)
    with open_scan(source) as scan:
        with pytest.raises(PcsegError, match="is the input"):
            scan.check_output(target, overwrite=True, codes=[], fields={})
        with pytest.raises(PcsegError, match="is the input"):
            scan.write(target, np.zeros(scan.count, np.uint8), {})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["old.las", "old.laz"])
def test_ctrl_c_leaves_everything_as_it_was(make_las, make_file, tmp_path, name):
    source, target, _ = make_las(), make_file(name, "old"), make_file("scan.wdp", "waves")
    before = contents(tmp_path)
    heed = "signal.signal(signal.SIGINT, signal.default_int_handler)"  # background jobs ignore it
    child = write_in_child(source, target, advance=f"({heed}, signal.raise_signal(signal.SIGINT))")
    assert "KeyboardInterrupt" in child.stderr
    assert contents(tmp_path) == before


@posix_only
@pytest.mark.parametrize(("name", "count"), [("old.las", 900), ("old.laz", 900), ("old.las", 1)])
def test_a_full_disk_leaves_everything_as_it_was(make_las, make_file, tmp_path, name, count):
    source, target = make_las(count=count), make_file(name, "old")
    make_file("scan.wdp", bytes(5000))
    before = contents(tmp_path)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    message = write_in_child(source, target, limit).stderr.splitlines()[-1]
    assert "CannotWrite" in message and "cannot be written" in message
    assert contents(tmp_path) == before


@posix_only
def test_a_kill_leaves_only_a_hidden_draft(make_las, make_file, tmp_path):
    source, target = make_las(), make_file("old.las", "old")
    before = contents(tmp_path)
    child = write_in_child(source, target, advance="os.kill(os.getpid(), signal.SIGKILL)")
    assert child.returncode == -9
    assert {name: raw for name, raw in contents(tmp_path).items() if name[0] != "."} == before


def test_companions_follow_under_the_new_name(make_las, make_file, relabel, tmp_path):
    source, prj = make_las(), make_file("scan.prj", "EPSG:2154")
    make_file("scan.WDP", "waves")
    relabel(source, "scan.classified.laz")
    assert (tmp_path / "scan.classified.prj").read_text() == "EPSG:2154"
    assert (tmp_path / "scan.classified.WDP").read_text() == "waves"
    relabel(source, "scan.laz")
    assert prj.read_text() == "EPSG:2154"
    make_file("taken.prj", "another")
    with pytest.raises(PcsegError, match=r"taken\.prj: already exists"):
        relabel(source, "taken.las")


def test_scans_that_are_open_together_hold_no_file_between_passes(tmp_path):
    cloud = Cloud.from_xyz(np.random.default_rng(0).uniform(0, 500, (50, 3)))
    paths = [write_las(tmp_path / f"{n}.las", cloud) for n in range(3)]
    with Spill() as spill, ExitStack() as scans:
        first, second, third = (scans.enter_context(open_scan(p, spill=spill)) for p in paths)
        for scan in first, second, third:
            scan.read()
        first.write(tmp_path / "copy.las", None, {})
        assert (tmp_path / "copy.las").read_bytes() == paths[0].read_bytes()
        assert not [file for file in psutil.Process().open_files() if file.path.endswith(".las")]
        write_las(paths[1], cloud[:40])
        with pytest.raises(PcsegError, match="changed while"):
            second.write(tmp_path / "late.las", None, {})
