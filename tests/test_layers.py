import ast
import subprocess
import sys
from pathlib import Path

import pytest

from pcseg.io import write_cloud
from pcseg.scene.synthetic import generate_scene

ROOT = Path(__file__).parents[1]
FLOORS = ["plugins/pcseg_plugins", "models/pcseg_models", "exporters/pcseg_exporters", "pcseg"]


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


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
