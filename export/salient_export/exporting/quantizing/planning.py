"""Chooses the operators that run in INT8."""

from __future__ import annotations

import math

import onnx_ir as ir

from salient_export.exporting.quantizing.calibration import Statistics
from salient_export.exporting.quantizing.layers import Layer
from salient_export.exporting.rewriting import follower, inputs_of
from salient_sdk.store.join import Constants

MIN_CHANNELS = 8
"""A convolution with fewer outputs predicts logits, which need the precision. One with fewer inputs reads
the photo: it is hardly faster in INT8, and rounding its edge filters lets brightness leak through them."""

MIN_WORK = 4_000_000
"""A linear layer with fewer multiplications gains nothing. The box and class predictors are such."""

DEPTHWISE_REACH = 2
"""So many convolutions after a depthwise one stay in float with it, which keeps a mobile backbone whole. Its
channels differ too much in range to share a grid, and its INT8 kernels are slower than the float ones."""

GLUE = {"Add", "Mul", "Concat", "MaxPool", "Resize", "AveragePool"}
"""What lies between convolutions and has an 8-bit kernel."""

KEEPS_GRID = {"MaxPool", "Resize"}


def feature_inputs(node: ir.Node) -> list[ir.Value]:
    """The inputs that are feature maps, as opposed to weights and sizes."""
    return inputs_of(node)[: None if node.op_type in ("Add", "Mul", "Concat") else 1]


def integer_nodes(graph: ir.Graph, constants: Constants, layers: list[Layer]) -> dict[ir.Value, ir.Node]:
    """The wide convolutions and the glue between them, by the tensor that each gives, past any Relu.

    Every step out of this set costs a conversion to float and a change of memory layout.
    """
    convs = {layer.node for layer in layers if layer.is_conv and min(layer.shape[:2]) >= MIN_CHANNELS}
    convs -= _after_depthwise(graph, layers)
    glue = {
        node
        for node in graph
        if node.op_type in GLUE and not any(value.name in constants for value in feature_inputs(node))
    }
    before_conv: set[ir.Value] = set()
    for node in reversed(graph):
        if node in convs or (node in glue and _past_relu(node) in before_conv):
            before_conv.update(feature_inputs(node))

    chosen: dict[ir.Value, ir.Node] = {}
    for node in graph:
        result = _past_relu(node)
        between = result in before_conv and any(value in chosen for value in feature_inputs(node))
        if node in convs or (node in glue and between):
            chosen[result] = node
    return chosen


def is_integer_linear(layer: Layer, statistics: Statistics) -> bool:
    return not layer.is_conv and statistics.rows * math.prod(layer.shape) >= MIN_WORK


def _after_depthwise(graph: ir.Graph, layers: list[Layer]) -> set[ir.Node]:
    depthwise = {layer.node for layer in layers if layer.grouped and layer.shape[1] == 1}
    reach: dict[ir.Value, int] = {}
    found = set()
    for node in graph:
        left = 0 if node.op_type == "Shape" else max((reach.get(v, 0) for v in inputs_of(node)), default=0)
        if node.op_type == "Conv" and left:
            found.add(node)
            left -= 1
        reach |= dict.fromkeys(node.outputs, DEPTHWISE_REACH if node in depthwise else left)
    return found


def _past_relu(node: ir.Node) -> ir.Value:
    """The output of the Relu that alone follows the node, or else the node's own."""
    return (follower(node.outputs[0], "Relu") or node).outputs[0]
