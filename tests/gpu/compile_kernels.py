"""Compile every kernel for the GPU that the argument names, at the papers' largest sizes.

The operators make their own calls, to a driver that only names the target. Prints JSON.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
import triton
from triton.backends.compiler import GPUTarget

from operands import attributes_of, inputs_for
from pcseg_plugins.operators import OPERATORS
from pcseg_plugins.torch_ops import triton_backward, triton_forward

TARGET = GPUTarget("cuda", int(sys.argv[1]), 32)
report, run = [], triton.JITFunction.run


def compile_only(function, *arguments, **options):
    kernel = run(function, *arguments, **options | {"warmup": True})
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "kernel.cubin")
        cubin.write_bytes(kernel.asm["cubin"])
        tool = triton.knobs.nvidia.cuobjdump.path
        usage = subprocess.check_output([tool, "--dump-resource-usage", cubin], text=True)
    registers, stack = map(int, re.search(r"REG:(\d+) STACK:(\d+)", usage).groups())
    report.append({
        "kernel": kernel.name, "operator": operator.name, "registers": registers, "spilt": stack,
        "shared": kernel.metadata.shared, "fused": bool(re.search(r"\bfma\.", kernel.asm["ptx"])),
        "target": re.search(r"\.target sm_(\d+)", kernel.asm["ptx"])[1],
    })  # fmt: skip


triton.JITFunction.run = compile_only
triton.runtime.driver.set_active(
    SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: TARGET,
    )
)
clouds = [np.zeros((4, 3), np.float32)]
for operator in OPERATORS:
    inputs = inputs_for(operator, (clouds, clouds), count=32, taps=15, channels=512).values()
    attributes = attributes_of(operator, count=256 if operator.name == "ball_query" else 3)
    output = triton_forward(operator, *inputs, **attributes)
    if operator.backward:
        triton_backward(operator, torch.ones_like(output), *inputs, **attributes)
print(json.dumps(report))
