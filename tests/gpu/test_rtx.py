import json
from importlib.util import find_spec

import onnx
import pytest

from pcseg.runtime.graph import custom_node
from pcseg_plugins.operators import DOMAIN

pytestmark = pytest.mark.skipif(
    not (find_spec("tensorrt_rtx") and find_spec("triton")), reason="needs the test-gpu extra"
)


@pytest.fixture(scope="session")
def rtx(helper):
    with helper("rtx_checks.py") as process:
        yield process


def test_the_parser_hands_over_every_node_and_the_rest_builds(rtx, architecture, graph, tmp_path):
    onnx.save(graph, tmp_path / "model.onnx")
    nodes = [custom_node(node) for node in graph.graph.node if node.domain == DOMAIN]
    both = architecture in ("kpconv-lite", "pointnet2-ssg")
    for precision in ["float32", "float16"][: 1 + both]:
        print(tmp_path / "model.onnx", precision, file=rtx.stdin, flush=True)
        answer = json.loads(rtx.stdout.readline())
        assert answer["made"] == [[node.operator.name, node.attributes] for node in nodes]
        assert all("Could not create the plugin" in refusal for refusal in answer["refusals"])
        assert answer["plan"] > 0
        assert answer["shrinks"]
