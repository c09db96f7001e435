import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from pcseg.io import write_cloud
from pcseg.synthetic import generate_scene

ROOT = Path(__file__).parents[1]
FLOORS = ["plugins/pcseg_plugins", "models/pcseg_models", "exporters/pcseg_exporters", "pcseg"]


ROWS = """
core
model
io scene
synthetic
runtime pictures
prediction
survey
exporting evaluation products
training review
cli
""".strip().splitlines()


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imported_packages(path):
    return (name.split(".")[0] for name in imports(path))


def test_each_part_of_pcseg_imports_only_from_the_rows_below():
    rows = {part: number for number, row in enumerate(ROWS) for part in row.split()}
    assert {path.name for path in ROOT.glob("pcseg/*.py")} == {"__init__.py", "__main__.py"}
    for path in ROOT.glob("pcseg/*/**/*.py"):
        own = path.relative_to(ROOT).parts[1]
        used = {name.split(".")[1] for name in imports(path) if name.startswith("pcseg.")} - {own}
        assert [part for part in used if rows[part] >= rows[own]] == [], path


def test_no_modules_import_each_other():
    paths = {
        ".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in ROOT.glob("pcseg/**/*.py")
    }
    needs = {
        module: {m for name in imports(path) for m in (name, name.rpartition(".")[0]) if m in paths}
        for module, path in paths.items()
    }
    assert len(list(TopologicalSorter(needs).static_order())) == len(paths)


@pytest.mark.parametrize("floor", range(len(FLOORS) - 1), ids=FLOORS[:-1])
def test_a_floor_imports_nothing_from_above(floor):
    above = {Path(folder).name for folder in FLOORS[floor + 1 :]}
    modules = list((ROOT / FLOORS[floor]).rglob("*.py"))
    assert modules
    assert [path for path in modules if above & set(imported_packages(path))] == []


def test_only_training_and_export_import_pytorch(tmp_path):
    write_cloud(tmp_path / "scan.laz", generate_scene(0, size=30, density=2))
    script = """
import sys
from pcseg.cli import app
for words in "predict scan.laz", "eval scan.laz", "info scan.laz", "demo":
    app(words.split(), standalone_mode=False)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "scan.classified.laz").exists()
