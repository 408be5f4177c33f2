"""Writes the integer form of a convolution, a linear layer or the glue between them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from salient_export.exporting.quantizing import planning
from salient_export.exporting.quantizing.calibration import Grid, Name, Statistics
from salient_export.exporting.quantizing.layers import Layer
from salient_export.exporting.quantizing.rounding import rounding_error, weight_scales
from salient_export.exporting.rewriting import constant, replace


class Writer:
    """Replaces nodes with their integer forms. It must meet feature maps in running order."""

    def __init__(self, graph: ir.Graph, statistics: Mapping[Name, Statistics]) -> None:
        self._tape = ir.tape.Tape(graph)
        self._statistics = statistics
        self._rounded: dict[Name, tuple[ir.Value, Grid]] = {}

    def conv(self, layer: Layer, result: ir.Value) -> None:
        tape, op = self._tape, self._tape.op
        source, grid = self._read(layer.input)
        scales, bias = self._scales_and_bias(layer, grid.step)
        codes, scale, zero = self._round_weight(layer, scales)
        counts = constant(tape, np.rint(bias / (scales * grid.step)).astype(np.int32))
        inputs = [
            source,
            op("DequantizeLinear", [codes, scale, zero], {"axis": 0}),
            op("DequantizeLinear", [counts, op("Mul", [scale, constant(tape, grid.step)])], {"axis": 0}),
        ]
        self._write(op("Conv", inputs, layer.node.attributes), result, self._statistics[result.name].grid())

    def glue(self, node: ir.Node, result: ir.Value) -> None:
        sources, grids = zip(*map(self._read, planning.feature_inputs(node)), strict=True)
        value = self._tape.op(node.op_type, [*sources, *node.inputs[len(sources) :]], node.attributes)
        keeps_grid = node.op_type in planning.KEEPS_GRID and result is node.outputs[0]
        self._write(value, result, grids[0] if keeps_grid else self._statistics[result.name].grid())

    def linear(self, layer: Layer) -> None:
        """Takes the input's range as it runs: transformers have outliers that calibration would clip."""
        tape, op = self._tape, self._tape.op
        scales, bias = self._scales_and_bias(layer, np.inf)
        weight, scale, zero = self._round_weight(layer, scales)
        codes, step, point = tape.op_multi_out("DynamicQuantizeLinear", [layer.input], num_outputs=3)
        sums = op("Cast", [op("MatMulInteger", [codes, weight, point, zero])], {"to": ir.DataType.FLOAT})
        replace(layer.output, op("Add", [op("Mul", [sums, op("Mul", [step, scale])]), constant(tape, bias)]))

    def _scales_and_bias(
        self, layer: Layer, input_step: float | np.float32
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        rows, bias = layer.numbers()
        # A dead channel's weights are next to 0, and its bias must still fit 32 bits at their scale.
        scales = np.maximum(weight_scales(rows), np.abs(bias) / input_step / 2**30 + 1e-12).astype(np.float32)
        if not layer.grouped:
            bias = bias + rounding_error(rows, scales) @ self._statistics[layer.input.name].mean
        return scales, bias

    def _round_weight(self, layer: Layer, scales: NDArray[np.float32]) -> tuple[ir.Value, ir.Value, ir.Value]:
        """The int8 weight, its scales and its zero points."""
        tape = self._tape
        scale, zero = constant(tape, scales), constant(tape, np.zeros(len(scales), np.int8))
        axis = 0 if layer.is_conv else 1
        return tape.op("QuantizeLinear", [layer.weight, scale, zero], {"axis": axis}), scale, zero

    def _read(self, value: ir.Value) -> tuple[ir.Value, Grid]:
        """The feature map on its grid. Float operators go on reading the original."""
        if value.name not in self._rounded:
            grid = self._statistics[value.name].grid()
            self._rounded[value.name] = self._round(value, grid), grid
        return self._rounded[value.name]

    def _write(self, value: ir.Value, result: ir.Value, grid: Grid) -> None:
        """A Relu between the two is dropped: its result's grid starts at 0, so rounding does its work."""
        rounded = self._round(value, grid)
        replace(result, rounded)
        self._rounded[result.name] = rounded, grid

    def _round(self, value: ir.Value, grid: Grid) -> ir.Value:
        tape = self._tape
        constants = constant(tape, grid.step), constant(tape, grid.zero)
        return tape.op("DequantizeLinear", [tape.op("QuantizeLinear", [value, *constants]), *constants])
