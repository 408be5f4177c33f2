"""The shipped FP16 graphs under TensorRT's parser and tensorrt-rtx's builder. Run by .ci/toolchain."""

import onnx
import pytest

from salient_engines.roi_align import OP_TYPE
from salient_engines.tensorrt.build import compile_graph
from salient_sdk.devices.tensorrt import profiles
from salient_sdk.store import open_bundle
from salient_sdk.store.manifest import NETWORK

pytestmark = pytest.mark.toolchain


@pytest.mark.parametrize("name", ["fast", "balanced"])
def test_the_graph_keeps_any_roi_align_node_and_builds(name):
    preset = open_bundle().preset(name)
    path = preset.graph("fp16")
    before, after = (
        [
            [one.endswith(".fp16") for one in node.input]
            for node in onnx.load(file).graph.node
            if node.op_type == OP_TYPE
        ]
        for file in (preset.file(NETWORK), path)
    )
    assert after == [[False, True, True, True]] * len(before) and (after or name == "fast")
    assert len(compile_graph(path, profiles(preset.pixels), plugin=False)) > path.stat().st_size / 2
