"""Check the GPU kernels against the CPU, and time them beside the dense PyTorch forms.

    python benchmarks/gpu.py

It needs no network and no installed pcseg. Beside PyTorch and Triton it imports NumPy and Numba,
and pydantic for the networks. A part whose package is missing is skipped, and says so.
"""

import argparse
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest.mock import patch

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / floor) for floor in ("", "exporters", "models", "plugins")]

import numpy as np  # noqa: E402
import torch  # noqa: E402
import triton  # noqa: E402

from pcseg_plugins import definitions, torch_ops  # noqa: E402
from pcseg_plugins.operators import OPERATORS  # noqa: E402
from pcseg_plugins.schema import Operator  # noqa: E402

GPU = not triton.knobs.runtime.interpret  # the interpreter is a dry run on the CPU
DEVICE = torch.device("cuda", 0) if GPU else torch.device("cpu")
SETTINGS = {"stride": 4, "radius": 2.5, "count": 32, "sigma": 1.0}
TAPS, CHANNELS = 15, 32
ALL_PAIRS_CELLS = 8_000  # the most for a dense search
SECONDS = 400  # after which no part starts

# The dense forms of a network keep the kernels' searches, as all pairs would not fit in memory.
DENSE = {op.name: getattr(definitions, op.name) for op in OPERATORS if "neighbours" in op.inputs}


def seconds(work: Callable[[], object]) -> float:
    """The mean of the runs that fit in half a second, after one to warm up."""
    finish = partial(torch.get_device_module(DEVICE).synchronize, DEVICE)
    work(), finish()
    runs, start = 0, time.perf_counter()
    while not runs or time.perf_counter() < start + 0.5 * GPU:
        work(), finish()
        runs += 1
    return (time.perf_counter() - start) / runs


def operands(operator: Operator, cells: int) -> tuple[list[torch.Tensor], dict[str, Any]]:
    """Two rough surfaces with about two cells in a unit square, in rows as a grid gives them."""
    torch.manual_seed(0)
    side = (cells / 4) ** 0.5
    surface = torch.rand(cells // 2, 3) * torch.tensor([side, side, 1])
    surface = surface[(surface[:, 0].floor() * side + surface[:, 1]).argsort()]
    points, splits = torch.cat([surface, surface.flip(0)]), torch.arange(3).int() * len(surface)
    reach = {name: SETTINGS[name] for name in ("radius", "count")}
    neighbours = torch_ops.ball_query(points, points, splits, splits, **reach)
    given = dict.fromkeys(["points", "queries", "supports"], points) | {"neighbours": neighbours}
    given |= dict.fromkeys(["splits", "query_splits", "support_splits"], splits)
    given["taps"] = torch.randint_like(neighbours, TAPS)
    sizes = dict.fromkeys(["queries", "supports"], len(points)) | SETTINGS | {3: 3, "taps": TAPS}
    sizes |= {"channels": CHANNELS, "outputs": CHANNELS, "taps_by_channels": TAPS * CHANNELS}
    inputs = [
        given[name] if name in given else torch.randn([sizes[axis] for axis in form.axes])
        for name, form in operator.inputs.items()
    ]
    few = {"count": 3} if operator.name == "nearest_neighbours" else {}
    return inputs, {name: SETTINGS[name] for name in operator.attributes} | few


def compare(expected: Any, actual: Any) -> None:
    pairs = zip(expected, actual if isinstance(actual, tuple) else [actual], strict=True)
    for want, got in ((torch.from_numpy(want), got.cpu()) for want, got in pairs):
        if not want.is_floating_point():
            assert want.equal(got), f"{int((want != got).sum())} indices differ"
        else:
            error = float((want - got).norm() / want.norm())
            assert error < 1e-3, f"the relative error is {error:.1e}"


def race_kernel(operator: Operator, cells: int) -> Iterator[str]:
    inputs, attributes = operands(operator, cells)
    arrays, inputs = [x.numpy() for x in inputs], [x.to(DEVICE) for x in inputs]
    ours = partial(torch_ops.triton_forward, operator, *inputs, **attributes)
    dense = partial(getattr(definitions, operator.name), *inputs, **attributes)
    compare(operator.forward(*arrays, **attributes), ours())
    fits = operator.name in DENSE or cells <= ALL_PAIRS_CELLS
    yield "forward matches, " + beside(seconds(ours), seconds(dense) if fits else None)
    if operator.backward:
        gradient = torch.randn_like(ours())
        ours = partial(torch_ops.triton_backward, operator, gradient, *inputs, **attributes)
        compare(operator.backward(gradient.cpu().numpy(), *arrays, **attributes), ours())
        named = dict(zip(operator.inputs, inputs, strict=True))
        wanted = [named[name].requires_grad_() for name in operator.differentiable]
        dense = partial(torch.autograd.grad, dense(), wanted, gradient, retain_graph=True)
        yield "backward matches, " + beside(seconds(ours), seconds(dense))


def beside(ours: float, dense: float | None) -> str:
    rival = f", dense {dense * 1e3:,.2f} ms: {dense / ours:.1f} times as fast" if dense else ""
    return f"{ours * 1e3:,.2f} ms{rival}"


def check_plugin(operator: Operator, cells: int) -> Iterator[str]:
    full = "tensorrt" in sys.modules or find_spec("tensorrt")
    trt = sys.modules["tensorrt"] = import_module("tensorrt" if full else "tensorrt_lean")
    from pcseg_plugins.trt.plugin import Plugin

    def described(tensor: torch.Tensor) -> Any:
        description = trt.PluginTensorDesc()
        description.dims = tuple(tensor.shape)
        return description

    inputs, attributes = operands(operator, cells)
    expected = operator.forward(*(x.numpy() for x in inputs), **attributes)
    outputs = tuple(torch.from_numpy(np.full_like(x, 77)).to(DEVICE) for x in expected)
    sides, stream = ([x.to(DEVICE) for x in inputs], outputs), torch.cuda.Stream() if GPU else None
    torch.get_device_module(DEVICE).synchronize()
    Plugin(operator, attributes).enqueue(
        *([described(x) for x in side] for side in sides),
        *([x.data_ptr() for x in side] for side in sides),
        0, stream.cuda_stream if stream else 0,
    )  # fmt: skip
    with stream or nullcontext():  # only work on that stream is waited for
        compare(expected, outputs)
    yield "enqueue matches"


def survey(points: int) -> Any:
    """Copies of one generated scene of 20 points/m2, side by side."""
    from dataclasses import replace

    from pcseg.synthetic import generate_scene

    side = min(160.0, (points / 20) ** 0.5)
    cloud = generate_scene(1, size=side, density=20)
    copies = max(1, round((points / len(cloud)) ** 0.5))
    shifts = np.indices((copies, copies, 1)).reshape(3, -1).T * side
    tiled = cloud[np.tile(np.arange(len(cloud)), copies**2)]
    return replace(tiled, xyz=tiled.xyz + np.repeat(shifts, len(cloud), axis=0))


def predict(cloud: Any, runner: Any) -> None:
    """From points in memory to their classes."""
    from pcseg.prediction.logits import best_classes, map_logits
    from pcseg.scene.screening import store_cloud
    from pcseg.scene.tiling import tiles

    card, store = runner.card, store_cloud(cloud, runner.card.grid_size)
    boxes = tiles(store, None, card.tile_points)
    list(map_logits(lambda answer: best_classes(answer.logits, card), store, boxes, runner))


def race_network(architecture: str, points: int) -> Iterator[str]:
    from pcseg.model.card import TILE_POINTS, Card, PointClass
    from pcseg.runtime.gpu.torch_runner import TorchRunner, as_tensors
    from pcseg.runtime.probe import probe
    from pcseg.training.optimiser import make_optimisers
    from pcseg_exporters.parity import check_parity
    from pcseg_models import ARCHITECTURES
    from pcseg_models.network import Problem

    settings = ARCHITECTURES[architecture].settings_type()
    card = Card(
        architecture=architecture, classes=[PointClass(name=str(n), codes=[n]) for n in range(4)],
        features=["heights", "returns"], grid_size=0.5, levels=settings.levels, margin=16,
        tile_points=settings.tile_cells or TILE_POINTS,
    )  # fmt: skip
    network = ARCHITECTURES[architecture](Problem(*card.input_widths, 4, 0.5), settings)
    cloud = survey(points)
    batch = probe(card, cloud[: min(points, 100_000)])
    expected = TorchRunner(network, card).run(batch)
    runner = TorchRunner(network.to(DEVICE), card, DEVICE, budget=4 * card.tile_points)
    yield f"logits within {check_parity(expected, runner.run(batch)):.0e} of the CPU's"

    def both(work: Callable[[], object]) -> tuple[float, float]:
        with patch.multiple(torch_ops, **DENSE):
            dense = seconds(work)
        return seconds(work), dense

    ours, dense = both(partial(predict, cloud, runner))
    yield f"predicts {len(cloud) / ours:,.0f} points/s of {len(cloud):,}: {beside(ours, dense)}"
    optimisers, inputs = make_optimisers(network.train()), as_tensors(batch, DEVICE)

    def step() -> None:
        network.zero_grad()
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=GPU):
            logits = network(inputs)
        (network.regulariser() - logits.float().log_softmax(1)[:, 0].mean()).backward()
        for optimiser in optimisers:
            optimiser.step()

    yield f"a training step on {len(batch['points0']):,} cells: {beside(*both(step))}"


def time_backend(backend: str, points: int) -> Iterator[str]:
    from pcseg.runtime.loading import load_model
    from pcseg.runtime.requirements import Unavailable

    try:
        runner, cloud = load_model(backend=backend), survey(points)
    except Unavailable as error:
        yield f"skipped: {error}"
    else:
        yield f"{len(cloud) / seconds(partial(predict, cloud, runner)):,.0f} points/s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=250_000, help="for each kernel")
    parser.add_argument("--points", type=int, default=12_000_000, help="for prediction")
    parser.add_argument("--only", default="", help="a pattern for the names of the parts to run")
    cells, points, only = vars(parser.parse_args()).values()
    small = min(cells, ALL_PAIRS_CELLS)
    parts = {f"{op.name}, {cells:,} cells": race_kernel(op, cells) for op in OPERATORS}
    searches = (op for op in OPERATORS if op.name not in DENSE)
    parts |= {f"{op.name}, {small:,} cells": race_kernel(op, small) for op in searches}
    parts |= {f"{op.name} as a plugin": check_plugin(op, small) for op in OPERATORS}
    parts["kpconv-lite"] = race_network("kpconv-lite", points)
    for name in "kpconv", "kpconv-deform", "pointnet2-ssg":
        parts[name] = race_network(name, points // 6)
    for name in "torch", "cuda", "tensorrt":
        parts[f"the shipped model on {name}"] = time_backend(name, points)
    parts = {name: part for name, part in parts.items() if re.search(only, name)}

    card = torch.cuda.get_device_name() if GPU else "Triton's interpreter"
    print(f"{card}, PyTorch {torch.__version__}, Triton {triton.__version__}")
    failed, start = False, time.monotonic()
    for name, part in parts.items():
        try:
            for line in part if time.monotonic() < start + SECONDS else ["skipped: out of time"]:
                print(f"{name}: {line}", flush=True)
        except ModuleNotFoundError as error:
            print(f"{name}: skipped: needs {error.name}")
        except Exception:  # time on a GPU is scarce, so one fault must not hide the rest
            failed = True
            print(f"{name}: FAILED\n{traceback.format_exc()}", flush=True)
    print(f"Done in {time.monotonic() - start:.0f} s")
    sys.exit(failed)


if __name__ == "__main__":
    main()
