import json

import pytest

from pcseg_plugins.operators import OPERATORS

pytest.importorskip("triton")

CHOOSE_INDICES = {"ball_query", "nearest_neighbours", "farthest_point_sample", "kernel_influence"}


@pytest.fixture(scope="module")
def compilers(helper):
    return {target: helper("compile_kernels.py", target) for target in ("80", "90")}


@pytest.mark.parametrize("target", ["80", "90"])
def test_every_kernel_compiles_and_fits(compilers, target):
    kernels = json.loads(compilers[target].communicate()[0])
    assert {kernel["operator"] for kernel in kernels} == {op.name for op in OPERATORS}
    for kernel in kernels:
        assert kernel["target"] == target
        assert kernel["shared"] <= 48 * 1024
        assert not kernel["spilt"]
        assert not (kernel["fused"] and kernel["operator"] in CHOOSE_INDICES)
