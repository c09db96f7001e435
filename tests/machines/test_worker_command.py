"""Dask's nanny makes malloc hand memory back at once, which the manual's command prevents."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "surveys.md"
SETTING = "MALLOC_TRIM_THRESHOLD_"

CLUSTER = f"""
import os
from distributed import Client

with Client(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as client:
    print(client.submit(os.getenv, "{SETTING}").result())
"""


def test_the_documented_worker_leaves_malloc_alone():
    exported = dict(re.findall(r"^export (DASK_\w+)='(.*)'", PAGE.read_text("utf-8"), re.M))
    # The nannies of other tests leave it in this process.
    inherited = {name: value for name, value in os.environ.items() if name != SETTING}
    command = [sys.executable, "-c", CLUSTER]
    assert subprocess.check_output(command, env=inherited | exported, text=True).strip() == "None"
