"""The shipped FP16 graphs under TensorRT's parser and tensorrt-rtx's builder. Run by .ci/toolchain."""

import onnx
import pytest

from salient_engines.roi_align import OP_TYPE
from salient_engines.tensorrt.build import compile_graph
from salient_sdk.devices.tensorrt import profiles
from salient_sdk.store import open_bundle

pytestmark = pytest.mark.toolchain


def test_the_default_graph_keeps_its_node_and_builds():
    preset = open_bundle().preset()
    path = preset.graph("fp16")
    (node,) = (node for node in onnx.load(path).graph.node if node.op_type == OP_TYPE)
    assert [name.endswith(".fp16") for name in node.input] == [False, True, True, True]
    assert len(compile_graph(path, profiles(preset.pixels), plugin=False)) > path.stat().st_size / 2
