"""Timing whole processes, and printing rows of tables."""

import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

# The peak of a child counts its parent's, so a small process starts the one that is measured.
_WATCHER = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_maxrss / 1024)
sys.exit(status > 0)
"""


class Cost(NamedTuple):
    seconds: float
    peak: float  # MiB


def python(*arguments: object, repeats: int = 1, **environment: str) -> Cost:
    """The median cost of a Python process, on Linux."""
    command, costs = [sys.executable, "-Sc", _WATCHER, sys.executable, *map(str, arguments)], []
    for _ in range(repeats):
        started = time.perf_counter()
        run = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        if run.returncode:
            sys.exit(run.stderr)
        costs.append((time.perf_counter() - started, float(run.stdout)))
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def pcseg(*arguments: object, repeats: int = 1, **environment: str) -> Cost:
    return python("-m", "pcseg", *arguments, repeats=repeats, **environment)


def header(*titles: str) -> None:
    row(*titles)
    print("|---" * len(titles) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def rate(points: int, seconds: float) -> str:
    return f"{round(points / seconds, -3):,.0f}"
