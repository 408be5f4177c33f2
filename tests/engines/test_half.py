import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper, parser

from salient_engines import CpuEngine
from salient_engines.half import to_half
from salient_engines.roi_align import OP_TYPE, attach_body

GRAPH = """
<ir_version: 10, opset_import: ["": 18, "ai.salient": 1]>
detector (uint8[1, 3, H, W] image) => (float[?, ?, ?, ?] pooled, float[?, ?] boxes, float[1, 4, ?, ?] level) {
    pixels = Cast <to = 1> (image)
    convolved = Conv(pixels, filters)
    rectified = Relu(convolved)
    active = HardSwish(rectified)
    level = Resize(active, , scales)
    steadied = Add(level, epsilon)
    masked = Add(level, huge)
    summed = ReduceSum(level)
    flat = Flatten <axis = 2> (level)
    flipped = Transpose(flat)
    scores = MatMul(flat, flipped)
    attention = Softmax(scores)
    attended = MatMul(attention, scores)
    classes = Softmax(attended)
    share = Identity(classes)
    logits = MatMul(share, head)
    unit = Sigmoid(logits)
    boxes = Mul(unit, size)
    pooled = ai.salient.MultiLevelRoIAlign
        <output_size = 3, sampling_ratio = 1, finest_stride = 2, canonical_size = 224> (boxes, level)
}
"""


@pytest.fixture(scope="module")
def model():
    random = np.random.default_rng(0)
    model = parser.parse_model(GRAPH)
    constants = {
        "filters": random.normal(size=(4, 3, 1, 1)) / 2000,
        "head": random.normal(size=(4, 4)),
        "scales": [1, 1, 0.5, 0.5],
        "size": [8, 8, 32, 32],
        "epsilon": 1e-9,
        "huge": -1e9,
    }
    for name, values in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.array(values, np.float32), name))
    attach_body(model)
    return model


def test_layers_become_half_and_fragile_values_do_not(model):
    half = to_half(model)
    onnx.checker.check_model(half, full_check=True)
    halved = {node.output[0].removesuffix(".fp16") for node in half.graph.node if node.op_type != "Cast"}
    halved -= {name for node in half.graph.node if node.op_type != "Cast" for name in node.output}
    assert halved == {
        *("convolved", "rectified", "active", "level", "flat", "flipped"),
        *("scores", "attention", "attended", "logits", "pooled"),
    }
    (node,) = (node for node in half.graph.node if node.op_type == OP_TYPE)
    assert list(node.input) == ["boxes", "level.fp16"]
    assert {output.type.tensor_type.elem_type for output in half.graph.output} == {TensorProto.FLOAT}


def test_results_are_close_and_the_source_is_untouched(model, tmp_path):
    before = model.SerializeToString()
    onnx.save(to_half(model), tmp_path / "half.onnx")
    assert model.SerializeToString() == before
    onnx.save(model, tmp_path / "full.onnx")
    feeds = {"image": np.random.default_rng(1).integers(0, 256, (1, 3, 32, 48), np.uint8)}
    full, half = (CpuEngine(tmp_path / f"{name}.onnx").run(feeds) for name in ("full", "half"))
    assert np.abs(full["pooled"]).max() > 0.05
    for name, expected in full.items():
        np.testing.assert_allclose(half[name], expected, atol=0.02 * np.abs(expected).max())
