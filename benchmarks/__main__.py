"""Print the tables of docs/benchmarks.md. Inputs and models in the work folder are reused."""

import argparse
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from benchmarks import (
    accuracy,
    commands,
    networks,
    predict,
    product_accuracy,
    products,
    shapes,
    tuning,
)


def peers(data: Path, work: Path) -> None:
    """Each in a process of its own, which it limits to one thread."""
    for module, packages in ("operators", ["fpsample", "pgeof"]), ("kpconv_peer", ["open3d"]):
        if all(map(find_spec, packages)):
            scan = predict.tile(data, "town")
            subprocess.run([sys.executable, "-m", f"benchmarks.{module}", scan], check=True)
        else:
            print(f"Skipped: it needs {' and '.join(packages)}.")


TABLES = {
    "accuracy": accuracy.accuracy,
    "formats": predict.formats,
    "densities": predict.densities,
    "folders": shapes.folders,
    "extremes": shapes.extremes,
    "sizes": predict.sizes,
    "threads": predict.threads,
    "seams": predict.seams,
    "products": products.products,
    "product-sizes": products.product_sizes,
    "product-accuracy": product_accuracy.terrain_and_footprints,
    "review": product_accuracy.review,
    "commands": commands.commands,
    "fine-tuning": tuning.gains,
    "forgetting": tuning.forgetting,
    "networks": networks.accuracy,
    "network-speed": networks.speed,
    "thinning": networks.density,
    "peers": peers,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="the folder that holds train/ and validation/")
parser.add_argument("work", type=Path, help="a folder with 10 GB of room")
parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES, help="default: all")
arguments = parser.parse_args()
arguments.work.mkdir(parents=True, exist_ok=True)
for name in arguments.only:
    print(f"\n## {name}\n", flush=True)
    TABLES[name](arguments.data, arguments.work)
