"""Time the whole `pcseg predict` command beside laspy copying the same mosaic of a real scan."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.mosaic import write_mosaic

COPY = "import laspy, sys; laspy.read(sys.argv[1]).write(sys.argv[2])"


def timed(*arguments: object) -> tuple[float, float]:
    """The seconds and peak MiB of a Python process."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    messages = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(messages)
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, nargs="+", help="real LAS or LAZ tiles")
    parser.add_argument("--points", type=int, default=10_000_000, help="at least this many")
    parser.add_argument("--formats", nargs="+", default=["laz"], help="laz, las, ply, text.ply")
    parser.add_argument("--repeats", type=int, default=3, help="the median is reported")
    arguments = parser.parse_args()
    print("| Scan | Format | Points | pcseg, s | Points/s | Peak MiB | laspy copy, s | Ratio |")
    print("|---|---|---|---|---|---|---|---|")
    timed("-m", "pcseg", "eval", arguments.scans[0])  # compiles the kernels
    for scan in arguments.scans:
        for suffix in arguments.formats:
            with tempfile.TemporaryDirectory() as folder:
                source, target = Path(folder, f"in.{suffix}"), Path(folder, f"out.{suffix}")
                points = write_mosaic(scan, source, arguments.points)
                ours, copies = [], []
                for _ in range(arguments.repeats):
                    ours.append(
                        timed("-m", "pcseg", "predict", source, "-o", target, "--overwrite")
                    )
                    if source.suffix != ".ply":
                        copies.append(timed("-c", COPY, source, target)[0])
            seconds, peak = map(statistics.median, zip(*ours, strict=True))
            copy = statistics.median(copies) if copies else None
            print(
                f"| {scan.parent.name} | {suffix} | {points:,} | {seconds:.1f} "
                f"| {round(points / seconds, -3):,.0f} | {peak:,.0f} "
                + (f"| {copy:.1f} | {seconds / copy:.1f} |" if copy else "| | |"),
                flush=True,
            )


if __name__ == "__main__":
    main()
