"""Chooses the operators that run in INT8."""

from __future__ import annotations

from onnx import NodeProto

from salient_export.exporting.calibration import Statistics
from salient_export.exporting.editing import Editor
from salient_export.exporting.layers import Layer

MIN_CHANNELS = 8
"""A convolution with fewer outputs predicts logits, which need the precision. One with fewer inputs reads
the photo: it is hardly faster in INT8, and rounding its edge filters lets brightness leak through them."""

MIN_WORK = 4_000_000
"""A linear layer with fewer multiplications gains nothing. The box and class predictors are such."""

GLUE = {"Add", "Mul", "Concat", "MaxPool", "Resize", "AveragePool"}
"""What lies between convolutions and has an 8-bit kernel."""

KEEPS_GRID = {"MaxPool", "Resize"}


def feature_inputs(node: NodeProto) -> list[str]:
    """The inputs that are feature maps, as opposed to weights and sizes."""
    return list(node.input if node.op_type in ("Add", "Mul", "Concat") else node.input[:1])


def integer_nodes(editor: Editor, layers: list[Layer]) -> dict[str, NodeProto]:
    """The wide convolutions and the glue between them, by the tensor that each gives, past any Relu.

    Every step out of this set costs a conversion to float and a change of memory layout.
    """
    convs = {
        layer.output
        for layer in layers
        if layer.is_conv and min(editor.constants[layer.weight].shape[:2]) >= MIN_CHANNELS
    }
    glue = {
        node.output[0]
        for node in editor.nodes
        if node.op_type in GLUE and not any(name in editor.constants for name in feature_inputs(node))
    }
    before_conv: set[str] = set()
    for node in reversed(editor.nodes):
        if node.output[0] in convs or (node.output[0] in glue and editor.past_relu(node) in before_conv):
            before_conv.update(feature_inputs(node))

    chosen: dict[str, NodeProto] = {}
    for node in editor.nodes:
        result = editor.past_relu(node)
        between = result in before_conv and any(name in chosen for name in feature_inputs(node))
        if node.output[0] in convs or (node.output[0] in glue and between):
            chosen[result] = node
    return chosen


def is_integer_linear(editor: Editor, layer: Layer, statistics: Statistics) -> bool:
    return not layer.is_conv and statistics.rows * editor.constants[layer.weight].size >= MIN_WORK
