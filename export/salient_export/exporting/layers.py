"""Finds a graph's convolutions and linear layers, and gives the two one form."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto

from salient_export.exporting.editing import Editor, attribute, bias_of


@dataclass(frozen=True)
class Layer:
    """A Conv, or a MatMul with the Add of its bias. The strings name tensors."""

    node: NodeProto
    weight: str
    bias: str | None
    output: str

    @property
    def input(self) -> str:
        return self.node.input[0]

    @property
    def is_conv(self) -> bool:
        return self.node.op_type == "Conv"

    @property
    def channel_axis(self) -> int:
        """Of the input and the output."""
        return 1 if self.is_conv else -1

    @property
    def grouped(self) -> bool:
        return attribute(self.node, "group", 1) > 1

    def rows(self, editor: Editor) -> NDArray[np.float32]:
        """The weights as (outputs, taps, input channels)."""
        weight = editor.constants[self.weight]
        if self.is_conv:
            return weight.reshape(*weight.shape[:2], -1).transpose(0, 2, 1)
        return weight.T[:, None]


def find_layers(editor: Editor) -> list[Layer]:
    layers = []
    for node in editor.nodes:
        if node.op_type not in ("Conv", "MatMul") or node.input[1] not in editor.constants:
            continue
        weight, bias, output = node.input[1], bias_of(node), node.output[0]
        shape = editor.constants[weight].shape
        if len(shape) != (4 if node.op_type == "Conv" else 2):
            continue
        add = editor.follower(output, "Add") if node.op_type == "MatMul" else None
        if add and add.input[1] in editor.constants and editor.constants[add.input[1]].shape == shape[1:]:
            bias, output = add.input[1], add.output[0]
        layers.append(Layer(node, weight, bias, output))
    return layers
