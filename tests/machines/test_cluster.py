"""A real Dask scheduler on this machine, which has no worker or goes away."""

import subprocess
import sys
from pathlib import Path

import pytest
from distributed import LocalCluster

from pcseg.core.progress import Progress
from pcseg.survey.workers import open_workers

JOBS = {Path("a.las"): 2, Path("b.las"): 3}

SCHEDULER = """
import asyncio, signal, distributed

async def serve():
    settings = {"host": "127.0.0.1", "port": 0, "dashboard_address": "127.0.0.1:0"}
    async with distributed.Scheduler(**settings) as scheduler:
        signal.signal(signal.SIGTERM, lambda *_: scheduler.loop.add_callback(scheduler.close))
        print(scheduler.address, flush=True)
        await scheduler.finished()

asyncio.run(serve())
"""

CLIENT = """
import sys, pathlib, pcseg
from pcseg.cli.terminal import Terminal
from pcseg.survey import scheduler, workers

scheduler._CONNECT_SECONDS, scheduler._QUIET_SECONDS = 3, 0.2
try:
    with workers.open_workers(sys.argv[1], 1, Terminal()) as cluster:
        list(cluster.map(pow, {pathlib.Path("a.las"): 2}))
except pcseg.PcsegError as error:
    sys.exit(str(error))
"""


def local_cluster(workers):
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, processes=False, **settings)


def test_a_run_says_once_that_it_has_no_worker_and_goes_on_when_one_comes(monkeypatch):
    monkeypatch.setattr("pcseg.survey.scheduler._QUIET_SECONDS", 0.01)
    notes = []

    class Operator(Progress):
        def note(self, message):
            notes.append(message)
            cluster.scale(1)

    with (
        local_cluster(0) as cluster,
        open_workers(address := cluster.scheduler_address, 2, Operator()) as workers,
    ):
        assert dict(workers.map(pow, JOBS)) == {Path("a.las"): 4, Path("b.las"): 9}
    [note] = notes
    assert "no worker" in note and f"dask worker {address}" in note


def test_a_jobs_own_error_is_not_taken_for_a_lost_scheduler():
    def work(job, threads):
        raise OSError("the job's own")

    with (
        local_cluster(1) as cluster,
        open_workers(cluster.scheduler_address, 1) as workers,
        pytest.raises(OSError, match="the job's own"),
    ):
        list(workers.map(work, JOBS))


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_a_lost_scheduler_gives_one_line(ending):
    def start(script, *arguments, **pipes):
        return subprocess.Popen([sys.executable, "-c", script, *arguments], text=True, **pipes)

    with start(SCHEDULER, stdout=subprocess.PIPE) as scheduler:
        address = scheduler.stdout.readline().strip()
        client = start(CLIENT, address, stderr=subprocess.PIPE)
        try:
            assert "no worker" in client.stderr.readline()
            getattr(scheduler, ending)()
            message = client.communicate(timeout=90)[1]
        finally:
            scheduler.kill()
            client.kill()
    assert message.count("\n") == 1, message
    assert message.startswith(f"The Dask scheduler at {address} was lost. Start it again")
