"""The documented commands and programs run as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from pcseg.cli import app
from pcseg.model.class_map import AnyClassMap
from pcseg.model.finding import find_model
from scans import write_las, write_ply

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These need a GPU, a display, a cluster or outside data, so only their words are checked.
ELSEWHERE = re.compile(
    "--trt|--backend tensorrt|--scheduler|pcseg view|recipes/|--install-completion"
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    return re.findall(r"(?:^|&& )(pcseg .*)", "".join(blocks(page, "sh")), re.M)


@pytest.fixture
def workplace(cli, village, monkeypatch):
    """The files that the pages speak of."""
    plot = village[::4]
    for name in "scan.las", "scan.laz":
        write_las(Path(name), plot)
    write_ply(Path("scan.ply"), plot.xyz)
    for name in "truth.las", "west.laz", "east.laz":
        write_las(Path(name), plot, codes=plot.codes)
    for name, part in ("a", plot[plot.xyz[:, 0] < 45]), ("b", plot[plot.xyz[:, 0] >= 45]):
        write_las(Path(f"tiles/{name}.laz"), part, codes=part.codes)
    for name, code in ("oak", 5), ("shed", 6):
        for number in range(2):
            write_las(Path(f"trees/{name}/{number}.laz"), plot[plot.codes == code][number::9])
    for folder in "raw", "vendor", "corrected":
        shutil.copytree("tiles", folder, copy_function=shutil.copy)  # Wine lacks CopyFile2
    shutil.copy(find_model(), "model.onnx")
    Path("run").mkdir()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands(page)], ids=lambda page: page.name
)
def test_the_commands_run(cli, workplace, page):
    lines = commands(page)
    if not any("--out run" in line for line in lines):
        shutil.copy(find_model(), "run/model.onnx")
    for line in lines:
        _, *words = shlex.split(re.sub(r"--max-minutes \d+", "", line), comments=True)
        extra = ["--help"] if ELSEWHERE.search(line) else ["--max-steps", 1] * (words[0] == "train")
        cli(*words, *extra)


@pytest.mark.parametrize("name", ["api.md", "jobs.md", "operators.md"])
def test_the_programs_run(workplace, name):
    [program] = blocks(ROOT / "docs" / name, "python")
    exec(program, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere_and_the_class_maps_are_valid(page, tmp_path):
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall("^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
    for text in blocks(page, "toml"):
        (path := tmp_path / "map.toml").write_text(text)
        assert AnyClassMap.read(path).meanings() or "classes" not in text


@pytest.mark.parametrize("command", [own.name for own in app.registered_commands])
def test_each_command_has_an_example(cli, command):
    assert f"Example: pcseg {command}" in cli(command, "--help").out
