"""The shipped model in FP16. ONNX Runtime's CPU provider would compute it in FP32, so PyTorch does it."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from salient_engines import CpuEngine
from salient_export.training.starting import SHIPPED, load_earlier
from salient_sdk.decoding import decode
from salient_sdk.devices.agreement import SAMPLE, TOLERANCE, relative_errors
from salient_sdk.images import load_image
from salient_sdk.preprocess import network_input
from salient_sdk.store import open_bundle

pytestmark = pytest.mark.toolchain
PIXELS = 256 * 192
"""Small, because a processor without FP16 arithmetic is slow at it."""


@pytest.fixture(scope="module", params=["fast", "balanced"])
def preset(request):
    return open_bundle().preset(request.param)


@pytest.fixture(scope="module")
def network(preset):
    return load_earlier(Path(SHIPPED), preset.name).network.eval()


@pytest.fixture(params=["astronaut", "coffee"])
def image(request, photo):
    return network_input(load_image(photo if request.param == "astronaut" else SAMPLE).pixels, PIXELS)


def test_ranks_do_not_change(preset, network, image):
    def run(half):
        with torch.no_grad(), torch.autocast("cpu", torch.float16, enabled=half):
            outputs = network(torch.from_numpy(image))
        return {name: (v.float() if v.is_floating_point() else v).numpy() for name, v in outputs.items()}

    full, half = run(False), run(True)
    assert 0 < max(relative_errors(full, half).values()) < TOLERANCE / 3
    ranker = CpuEngine(preset.ranker()).run
    expected, actual = (
        decode(x, ranker, preset.labels, preset.thing_labels, preset.entry.decoding).instances
        for x in (full, half)
    )
    assert len(expected) > 0
    assert [found.label for found in actual] == [found.label for found in expected]
    np.testing.assert_allclose([x.box for x in actual], [x.box for x in expected], atol=0.03)


def test_every_half_tensor_of_the_graph_is_far_from_overflow(preset, image):
    graph = onnx.load(preset.graph("fp16"))
    names = [name for node in graph.graph.node for name in node.output if name.endswith(".fp16")]
    graph.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    noise = np.random.default_rng(0).integers(0, 2, image.shape, np.uint8) * 255
    for feed in (image, noise):
        peaks = [np.abs(tensor.astype(np.float32)).max() for tensor in session.run(names, {"image": feed})]
        assert len(peaks) > 200 and np.max(peaks) < np.finfo(np.float16).max / 16
