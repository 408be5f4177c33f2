"""Finds a graph's convolutions and linear layers, and gives the two one form."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from salient_export.exporting.rewriting import follower, inputs_of
from salient_sdk.store.join import Constants


@dataclass(frozen=True)
class Layer:
    """A Conv, or a MatMul with the Add of its bias. `shape` is the weight's."""

    node: ir.Node
    shape: tuple[int, ...]
    bias: ir.Value | None
    output: ir.Value
    constants: Constants

    @property
    def input(self) -> ir.Value:
        return inputs_of(self.node)[0]

    @property
    def weight(self) -> ir.Value:
        return inputs_of(self.node)[1]

    @property
    def is_conv(self) -> bool:
        return self.node.op_type == "Conv"

    @property
    def channel_axis(self) -> int:
        """Of the input and the output."""
        return 1 if self.is_conv else -1

    @property
    def grouped(self) -> bool:
        return self.node.attributes.get_int("group", 1) > 1

    def numbers(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The weights as (outputs, taps, input channels), and the bias."""
        weight = self.constants[str(self.weight.name)]
        rows = weight.reshape(*self.shape[:2], -1).transpose(0, 2, 1) if self.is_conv else weight.T[:, None]
        return rows, self.constants[str(self.bias.name)] if self.bias else np.zeros(len(rows), np.float32)


def find_layers(graph: ir.Graph, constants: Constants) -> list[Layer]:
    def shape_of(value: ir.Value) -> tuple[int, ...]:
        """Empty for a tensor that is no constant."""
        return constants[str(value.name)].shape if value.name in constants else ()

    layers = []
    for node in graph:
        if node.op_type not in ("Conv", "MatMul") or node.outputs[0].name in constants:
            continue
        _, weight, bias, *_ = *node.inputs, None
        assert weight is not None
        shape, output = shape_of(weight), node.outputs[0]
        if len(shape) != (4 if node.op_type == "Conv" else 2):
            continue
        add = follower(output, "Add") if node.op_type == "MatMul" else None
        if add and shape_of(inputs_of(add)[1]) == shape[1:]:
            bias, output = add.inputs[1], add.outputs[0]
        layers.append(Layer(node, shape, bias, output, constants))
    return layers
