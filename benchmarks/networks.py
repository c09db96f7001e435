"""Train the networks on the same short budget and compare them.

A model that is already in the work folder is not trained again.
"""

import re
import time
from pathlib import Path

import laspy
import numpy as np

import pcseg
from pcseg_models import ARCHITECTURES

RECIPE = Path(__file__).parents[1] / "recipes/aerial.toml"
BUDGET = """
fields = []
grid_size = 0.5
max_steps = 150
batch_cells = 12000
crop_cells = 2500
held_out_share = 0
"""
HEADLINE = ("ground", "vegetation", "building")


def trained(data: Path, run: Path, architecture: str, settings: str, tables: str) -> Path:
    if not (run / "model.onnx").exists():
        run.mkdir(parents=True, exist_ok=True)
        (run / "config.toml").write_text(BUDGET + settings + tables)
        resume = (run / "checkpoint.pt").exists()
        pcseg.train(data, run, arch=architecture, config=run / "config.toml", resume=resume)
    return run


def miou(scans: list[Path], run: Path) -> float:
    """Over ground, vegetation and building, then over the scans."""
    model = pcseg.load_model(run)
    scores = [pcseg.evaluate(scan, model=model) for scan in scans]
    return 100 * np.mean([s.iou[s.names.index(name)] for s in scores for name in HEADLINE])


def recipe_tables() -> str:
    recipe = RECIPE.read_text()
    return re.sub(r"\[pasting].*?\n\n", "", recipe[recipe.index("classes = [") :], flags=re.S)


def accuracy(data: Path, work: Path) -> None:
    print("| Network | mIoU |\n|---|---|")
    scans = [data / "validation/fr_village", data / "validation/fr_town_thinned"]
    for architecture in ARCHITECTURES:
        run = trained(data / "train", work / architecture, architecture, "", recipe_tables())
        print(f"| `{architecture}` | {miou(scans, run):.1f} |", flush=True)


def speed(data: Path, work: Path) -> None:
    """Through the API, on four copies of a real tile, so that margins count."""
    tile = laspy.read(next((data / "validation/fr_st_barth").glob("*.laz"))).xyz
    xyz = np.vstack([tile + np.array([x, y, 0]) for x in (0, 100) for y in (0, 100)])
    print("| Network | Points/s |\n|---|---|")
    for architecture in ARCHITECTURES:
        model = pcseg.load_model(work / architecture)
        pcseg.predict(tile[:1000], model=model)
        started = time.perf_counter()
        pcseg.predict(xyz, model=model)
        rate = len(xyz) / (time.perf_counter() - started)
        print(f"| `{architecture}` | {round(rate, -3):,.0f} |", flush=True)


def density(data: Path, work: Path) -> None:
    """PointNet++ trained on dense scans only, with and without input dropout."""
    scan, thinned = laspy.read(data / "validation/fr_village/bat.laz"), []
    work.mkdir(parents=True, exist_ok=True)
    for step in 1, 2, 8, 32:
        thinned.append(work / f"one-in-{step}.laz")
        scan[np.random.default_rng(0).permutation(len(scan))[::step]].write(thinned[-1])
    tables = re.split(r"\[surveys\.", recipe_tables())[0]
    print("| Network | Input dropout | All | 1/2 | 1/8 | 1/32 |\n|---|---|---|---|---|---|")
    for architecture in (name for name in ARCHITECTURES if name.startswith("pointnet2")):
        for dropout in 0, 0.95:
            settings = f"thinning = 1\ninput_dropout = {dropout}\n"
            run = work / f"{architecture}-dropout-{dropout}"
            trained(data / "train/fr_lidarhd", run, architecture, settings, tables)
            scores = " | ".join(f"{miou([path], run):.1f}" for path in thinned)
            print(f"| `{architecture}` | {dropout} | {scores} |", flush=True)
