"""TensorRT's real parser and a real builder, from tensorrt-rtx. Run by .ci/toolchain."""

import subprocess
import sys
from types import SimpleNamespace

import onnx
import pytest

from salient_engines import EngineError
from salient_engines.roi_align import Settings
from salient_engines.tensorrt.build import compile_graph

pytestmark = pytest.mark.toolchain


def test_the_body_builds_with_dynamic_shapes(roi_case, tmp_path):
    onnx.save(roi_case.model(), tmp_path / "roi.onnx")
    assert len(compile_graph(tmp_path / "roi.onnx", [roi_case.profile()], plugin=False)) > 1000


def test_errors_carry_what_tensorrt_said(roi_case, tiny_graph, tmp_path):
    onnx.save(roi_case.model(), tmp_path / "roi.onnx")
    with pytest.raises(EngineError, match=r"cannot read .*Plugin not found"):
        compile_graph(tmp_path / "roi.onnx", [roi_case.profile()], plugin=True)  # Not registered.
    with pytest.raises(EngineError, match=r"cannot build .*profile"):
        compile_graph(tiny_graph, [], plugin=False)


def test_the_parser_binds_the_node_to_the_plugin(roi_case, tmp_path):
    # In a process of its own: tensorrt-rtx aborts soon after it has made a Python plugin.
    code = """
import os, sys
from salient_engines.roi_align import plugin
from salient_engines.tensorrt.build import compile_graph

class Announced(plugin.RoiAlignPlugin):
    def __init__(self, settings):
        print(settings, flush=True)
        os._exit(0)

plugin.RoiAlignPlugin = Announced
plugin.register()
compile_graph(sys.argv[1], [], plugin=True)
"""
    onnx.save(roi_case.model(), tmp_path / "roi.onnx")
    result = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "roi.onnx"], capture_output=True, text=True
    )
    assert result.stdout.strip() == str(roi_case.settings), result.stderr


@pytest.mark.parametrize(
    ("types", "layout", "accepted"),
    [
        ("FLOAT HALF HALF HALF", "LINEAR", True),
        ("FLOAT FLOAT FLOAT FLOAT", "LINEAR", True),
        ("HALF HALF HALF HALF", "LINEAR", False),
        ("FLOAT HALF FLOAT HALF", "LINEAR", False),
        ("FLOAT INT8 INT8 INT8", "LINEAR", False),
        ("FLOAT HALF HALF HALF", "HWC8", False),
    ],
)
def test_boxes_stay_in_fp32_and_levels_share_a_type(types, layout, accepted):
    import tensorrt as trt

    from salient_engines.roi_align.plugin import RoiAlignPlugin

    layout = getattr(trt.TensorFormat, layout)
    kinds = [getattr(trt.DataType, name) for name in types.split()]
    tensors = [SimpleNamespace(desc=SimpleNamespace(type=kind, format=layout)) for kind in kinds]
    plugin = RoiAlignPlugin(Settings(14, 1, 4))
    assert all(plugin.supports_format_combination(k, tensors, 3) for k in range(4)) == accepted
    assert plugin.get_output_data_types(kinds[:3]) == [kinds[1]]
