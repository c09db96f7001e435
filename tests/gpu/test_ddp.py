import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import pcseg
from pcseg.io import write_cloud
from pcseg.model.checkpoint import Checkpoint
from pcseg.runtime.driver import has_gpu
from pcseg.synthetic import generate_scene

SMALL = """
batch_cells = 1000
crop_cells = 400
network = { widths = [16], encoder_blocks = [1], decoder_blocks = [] }
"""

# torchrun's own store listens on every interface, so it is given one that is bound to loopback.
TORCHRUN = """
import socket, sys
from torch.distributed import TCPStore, run
server = socket.create_server(("127.0.0.1", 0))
host, port = server.getsockname()
store = TCPStore(host, port, is_master=True, multi_tenant=True, master_listen_fd=server.detach())
place = f"--master-addr {host} --local-addr {host} --master-port {port}"
run.main([*place.split(), "--nproc-per-node", "2", *sys.argv[1:]])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_train_one_network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_cloud(Path("scan.las"), generate_scene(36, size=50, density=2))
    Path("small.toml").write_text(SMALL)
    words = (
        "train scan.las --out run --config small.toml --max-steps 4 --max-minutes 9 --device cpu"
    )
    script = Path(__file__).with_name("train_one_rank.py")
    done = subprocess.run(
        [sys.executable, "-c", TORCHRUN, script, *words.split()],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, capture_output=True, text=True, timeout=300,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("in 2 processes") == done.stderr.count("after 4 steps") == 1

    leader, other = torch.load("rank0.pt"), torch.load("rank1.pt")
    assert (leader["batches"][:4], other["batches"][:4]) == ([0, 2, 4, 6], [1, 3, 5, 7])
    assert leader["clock"] == other["clock"]
    saved = Checkpoint.load(Path("run/checkpoint.pt"))
    assert saved.step == 4
    assert saved.network.unet.encoder[0].project.weight.any()  # it starts as zeros
    torch.testing.assert_close(
        dict(saved.network.named_parameters()), other["weights"], atol=0, rtol=0
    )

    # The run's own export is accepted, and no longer once the checkpoint is another.
    assert not pcseg.export("run").written
    saved.network.head.classify.bias.data += 1
    saved.save(Path("run/checkpoint.pt"))
    with pytest.raises(pcseg.PcsegError, match="--overwrite"):
        pcseg.export("run")


@pytest.mark.skipif(has_gpu(), reason="needs a machine with no GPU")
@pytest.mark.parametrize(
    ("device", "named"), [("cuda", "NVIDIA GPU"), ("tpu", "auto, cpu or cuda")]
)
def test_a_device_that_is_not_there_is_refused_first(tmp_path, device, named):
    with pytest.raises(pcseg.PcsegError, match=named):
        pcseg.train("missing.las", tmp_path, device=device)
