"""Rewrites a float graph in INT8, in standard operators that runtimes fuse into integer kernels.

Like the float graph, the result holds no weights: it holds their scales, and joining rounds them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
import onnx
from numpy.typing import NDArray

from salient_engines.engine import Feeds
from salient_export.exporting import planning
from salient_export.exporting.calibration import Grid, Statistics, calibrate
from salient_export.exporting.editing import Editor, attributes
from salient_export.exporting.layers import Layer, find_layers
from salient_export.exporting.rounding import rounding_error, weight_scales
from salient_sdk.store.join import Loader


def quantize(
    model: onnx.ModelProto, weights: Mapping[str, Loader], feeds: Iterable[Feeds]
) -> onnx.ModelProto:
    """`model` takes its `weights` as inputs; `feeds` are the calibration images."""
    editor = Editor(model, weights)
    layers = find_layers(editor)
    integer = planning.integer_nodes(editor, layers)
    axes = {layer.input: layer.channel_axis for layer in layers}
    for result, node in integer.items():
        axes |= dict.fromkeys([result, *planning.feature_inputs(node)], 1)
    statistics = calibrate(model, weights, axes, feeds)

    writer = _Writer(editor, statistics)
    convs = {layer.output: layer for layer in layers if layer.is_conv}
    for result, node in integer.items():
        if node.op_type == "Conv":
            writer.conv(convs[node.output[0]], result)
        else:
            writer.glue(node, result)
    for layer in layers:
        if planning.is_integer_linear(editor, layer, statistics[layer.input]):
            writer.linear(layer)
    return editor.finish()


class _Writer:
    """Replaces nodes with their integer forms. It must meet feature maps in running order."""

    def __init__(self, editor: Editor, statistics: Mapping[str, Statistics]) -> None:
        self._editor = editor
        self._statistics = statistics
        self._rounded: dict[str, tuple[str, Grid]] = {}

    def conv(self, layer: Layer, result: str) -> None:
        editor = self._editor
        source, grid = self._read(layer.input)
        scales, bias = self._scales_and_bias(layer, grid.step)
        weight = self._round_weight(layer, scales)
        counts = editor.constant(np.rint(bias / (scales * grid.step)).astype(np.int32))
        sums = editor.add(
            "Conv",
            source,
            editor.add("DequantizeLinear", *weight, axis=0),
            editor.add(
                "DequantizeLinear", counts, editor.add("Mul", weight[1], editor.constant(grid.step)), axis=0
            ),
            **attributes(layer.node),
        )
        self._write(sums, result, self._statistics[result].grid())

    def glue(self, node: onnx.NodeProto, result: str) -> None:
        sources, grids = zip(*map(self._read, planning.feature_inputs(node)), strict=True)
        value = self._editor.add(node.op_type, *sources, *node.input[len(sources) :], **attributes(node))
        keeps_grid = node.op_type in planning.KEEPS_GRID and result == node.output[0]
        self._write(value, result, grids[0] if keeps_grid else self._statistics[result].grid())

    def linear(self, layer: Layer) -> None:
        """Takes the input's range as it runs: transformers have outliers that calibration would clip."""
        editor = self._editor
        scales, bias = self._scales_and_bias(layer, np.inf)
        weight, scale, zero = self._round_weight(layer, scales)
        codes, step, point = outputs = [editor.fresh_name() for _ in range(3)]
        editor.insert(onnx.helper.make_node("DynamicQuantizeLinear", [layer.input], outputs))
        sums = editor.add("MatMulInteger", codes, weight, point, zero)
        floats = editor.add("Cast", sums, to=onnx.TensorProto.FLOAT)
        scaled = editor.add("Mul", floats, editor.add("Mul", step, scale))
        editor.add("Add", scaled, editor.constant(bias), output=layer.output)

    def _scales_and_bias(
        self, layer: Layer, input_step: float | np.float32
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        rows = layer.rows(self._editor)
        bias = self._editor.constants[layer.bias] if layer.bias else np.zeros(len(rows), np.float32)
        # A dead channel's weights are next to 0, and its bias must still fit 32 bits at their scale.
        scales = np.maximum(weight_scales(rows), np.abs(bias) / input_step / 2**30 + 1e-12).astype(np.float32)
        if not layer.grouped:
            bias = bias + rounding_error(rows, scales) @ self._statistics[layer.input].mean
        return scales, bias

    def _round_weight(self, layer: Layer, scales: NDArray[np.float32]) -> tuple[str, str, str]:
        """The int8 weight, its scales and its zero points."""
        editor = self._editor
        scale, zero = editor.constant(scales), editor.constant(np.zeros(len(scales), np.int8))
        axis = 0 if layer.is_conv else 1
        return editor.add("QuantizeLinear", layer.weight, scale, zero, axis=axis), scale, zero

    def _read(self, name: str) -> tuple[str, Grid]:
        """The feature map on its grid. Float operators go on reading the original."""
        if name not in self._rounded:
            grid = self._statistics[name].grid()
            self._rounded[name] = self._round(name, grid), grid
        return self._rounded[name]

    def _write(self, value: str, result: str, grid: Grid) -> None:
        """A Relu between the two is dropped: its result's grid starts at 0, so rounding does its work."""
        self._rounded[result] = self._round(value, grid, result), grid

    def _round(self, value: str, grid: Grid, output: str | None = None) -> str:
        editor = self._editor
        constants = editor.constant(grid.step), editor.constant(grid.zero)
        codes = editor.add("QuantizeLinear", value, *constants)
        return editor.add("DequantizeLinear", codes, *constants, output=output)
