"""Start-up, and the other commands."""

import shutil
import tempfile
from pathlib import Path

import laspy

from benchmarks.predict import mosaic, tile
from benchmarks.timing import Cost, header, pcseg, row


def commands(data: Path, work: Path) -> None:
    def report(name: str, cost: Cost) -> None:
        row(name, f"{cost.seconds:.2f}", f"{cost.peak:,.0f}")

    header("Command", "Seconds", "Peak MiB")
    report("`--help`", pcseg("--help", repeats=5))
    laspy.read(tile(data, "town"))[:50_000].write(small := work / "small.laz")
    words = "predict", small, "--overwrite"
    report("`predict`, 50,000 points", pcseg(*words, repeats=5))
    with tempfile.TemporaryDirectory() as empty:
        report("The same, the first time", pcseg(*words, NUMBA_CACHE_DIR=empty))

    large, points = mosaic(data, work, "town", 12, "laz")
    labelled = work / "labelled.laz"
    report(
        f"`predict --preview`, {points:,} points",
        pcseg("predict", large, "-o", labelled, "--preview", "--overwrite"),
    )
    report("`info`", pcseg("info", large))
    report("`eval --pred`", pcseg("eval", labelled, "--pred", labelled))
    words = "eval", labelled, "--pred", labelled, "--report", work / "report.html"
    report("`eval --pred --report`", pcseg(*words))

    shutil.rmtree(run := work / "run", ignore_errors=True)
    words = "train", data / "train/fr_lidarhd", "--out", run, "--max-steps", 50
    report("`train`, 50 steps on 12 files", pcseg(*words))
    report("`export`", pcseg("export", run, "--overwrite"))
