"""Time farthest point sampling and ball query beside the fastest peers, on part of a real scan.

    pip install fpsample pgeof
    python -m benchmarks.operators SCAN

Each figure is the least CPU time of several runs, summed over threads, with the index included.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import fpsample
import numpy as np
import pgeof

from benchmarks.samples import central_points
from pcseg_plugins.operators import BALL_QUERY, FARTHEST_POINT_SAMPLE

POINTS, STRIDE, RADIUS, COUNT, RUNS = 65_536, 4, 1.0, 32, 7


def race(title: str, peer: str, theirs: Callable[[], object], ours: Callable[[], object]) -> None:
    best = {}
    for name, work in [(peer, theirs), ("pcseg", ours)] * RUNS:
        start = time.process_time()
        work()
        best[name] = min(best.get(name, np.inf), (time.process_time() - start) * 1000)
    figures = ", ".join(f"{name} {milliseconds:.1f} ms" for name, milliseconds in best.items())
    print(f"{title}: {figures} ({best[peer] / best['pcseg']:.1f} times as fast)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    points = central_points(parser.parse_args().scan, POINTS)
    splits, centres = np.array([0, len(points)], np.int32), len(points) // STRIDE
    race(
        f"Farthest point sampling, {len(points):,} to {centres:,}",
        "fpsample",
        lambda: fpsample.bucket_fps_kdline_sampling(points, centres, h=7, start_idx=0),
        lambda: FARTHEST_POINT_SAMPLE.forward(points, splits, stride=STRIDE),
    )
    race(
        f"Ball query, {RADIUS} m, at most {COUNT}, {len(points):,} points",
        "pgeof",
        lambda: pgeof.radius_search(points, points, RADIUS, COUNT),
        lambda: BALL_QUERY.forward(points, points, splits, splits, radius=RADIUS, count=COUNT),
    )


if __name__ == "__main__":
    main()
