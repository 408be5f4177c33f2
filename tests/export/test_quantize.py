from collections import Counter

import numpy as np
import onnx
import onnx_ir as ir
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from salient_engines.cpu import optimize
from salient_export.exporting.folding import fold_batch_norm
from salient_export.exporting.quantizing import quantize
from salient_export.exporting.quantizing.calibration import Statistics
from salient_export.exporting.quantizing.layers import find_layers
from salient_export.exporting.quantizing.planning import integer_nodes
from salient_export.exporting.quantizing.rounding import weight_scales
from salient_export.exporting.quantizing.running import running
from salient_export.exporting.tracing import trace_network
from salient_export.networks.layers import Residual, conv, upsample
from salient_sdk.store.join import Constants, fill


class Small(nn.Module):
    """One of each thing that the real networks have."""

    def __init__(self):
        super().__init__()
        self.stem, self.wide, self.block, self.fuse = conv(3, 16), conv(16, 32), Residual(32), conv(48, 32, 1)
        self.predict, self.tokens, self.summary = nn.Conv2d(32, 1, 1), nn.Linear(32, 64), nn.Linear(64, 4)

    def forward(self, image):
        fine = self.stem(image.permute(0, 3, 1, 2) / 255)
        coarse = self.block(F.max_pool2d(self.wide(fine), 2))
        fused = self.fuse(torch.cat([upsample(coarse, 2), fine], dim=1))
        tokens = self.tokens(fused.flatten(2).transpose(1, 2))
        return {
            "saliency": self.predict(fused),
            "tokens": tokens,
            "summary": self.summary(tokens.mean(dim=1)),
        }


def picture(seed, height=64, width=96):
    return np.random.default_rng(seed).integers(0, 256, (1, height, width, 3), np.uint8)


@pytest.fixture(scope="module")
def small():
    torch.manual_seed(0)
    network = Small()
    with torch.no_grad():
        for _ in range(40):
            network(torch.from_numpy(picture(0, 32, 32)))
        # A dead channel, as pretrained ResNets have.
        network.wide[1].weight[0], network.wide[1].bias[0] = 1e-12, 0.5
    weights = {f"network.{key}": value.numpy for key, value in network.eval().state_dict().items()}
    fp32 = fold_batch_norm(trace_network(network, 128 * 128))
    int8 = quantize(fp32, weights, [{"image": picture(seed)} for seed in range(3)])
    return network, weights, {"fp32": fp32, "int8": int8}


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("int8", 0.05)])
def test_graph_matches_pytorch_at_another_size(small, precision, tolerance):
    network, weights, graphs = small
    image = picture(9, 160, 64)
    with running(fill(graphs[precision], weights)) as engine, torch.no_grad():
        actual, expected = engine.run({"image": image}), network(torch.from_numpy(image))
    for name, value in expected.items():
        assert np.linalg.norm(actual[name] - value.numpy()) < tolerance * value.norm(), name


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_graph_is_valid_and_holds_no_weights_or_paths(small, precision):
    _, weights, graphs = small
    assert max((np.prod(tensor.dims) for tensor in graphs[precision].graph.initializer), default=0) <= 64
    assert b"test_quantize" not in graphs[precision].SerializeToString()
    onnx.checker.check_model(fill(graphs[precision], weights))


def test_runtime_fuses_the_inner_layers_and_leaves_the_first_and_last_in_float(small, tmp_path):
    _, weights, graphs = small
    onnx.save(fill(graphs["int8"], weights), tmp_path / "int8.onnx")
    optimize(tmp_path / "int8.onnx", tmp_path / "fused.onnx")
    operators = Counter(node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node)
    assert (operators["QLinearConv"], operators["Conv"] + operators["FusedConv"]) == (4, 2)
    assert operators["QLinearAdd"] == operators["QLinearConcat"] == operators["DynamicQuantizeMatMul"] == 1
    assert not operators["BatchNormalization"]


def test_a_mobile_block_stays_in_float_and_the_head_after_it_does_not():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 18]>
        mobile (float[1, 8, H, W] x) => (float[1, 8, H, W] head) {
            depthwise = Conv <group = 8> (x, single)
            mean = GlobalAveragePool(depthwise)
            squeezed = Conv(mean, full)
            excited = Conv(squeezed, full)
            gated = Mul(depthwise, excited)
            projected = Conv(gated, full)
            lateral = Conv(projected, full)
            head = Conv(lateral, full)
        }
    """)
    for name, inputs in {"single": 1, "full": 8}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((8, inputs, 1, 1), "f"), name))
    graph, constants = ir.from_proto(model).graph, Constants(model, {})
    assert [value.name for value in integer_nodes(graph, constants, find_layers(graph, constants))] == [
        "head"
    ]


@pytest.mark.parametrize("channels", [3, 8, 64])
def test_no_pair_of_weights_can_saturate_16_bits(channels):
    rows = np.random.default_rng(0).normal(size=(500, 4, channels)).astype(np.float32)
    codes = np.rint(rows / weight_scales(rows)[:, None, None]).reshape(500, -1, 2)
    assert np.abs(codes).max() <= 127
    assert 255 * max(codes.clip(min=0).sum(axis=2).max(), -codes.clip(max=0).sum(axis=2).min()) < 2**15


@pytest.mark.parametrize(
    ("values", "low", "high"),
    [(np.linspace(0, 6, 9999), 0, 6), (np.linspace(-1, 3, 9999), -1, 3), (np.zeros(9999), 0, 0)],
)
def test_grid_spans_the_values(values, low, high):
    statistics = Statistics(axis=-1)
    statistics.update(values.astype(np.float32)[:, None])
    step, zero = statistics.grid()
    assert step > 0
    assert [-int(zero) * step, (255 - int(zero)) * step] == pytest.approx([low, high], abs=0.1)
