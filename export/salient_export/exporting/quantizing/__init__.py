"""Rewrites a float graph in INT8, in standard operators that runtimes fuse into integer kernels.

Like the float graph, the result holds no weights: it holds their scales, and joining rounds them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import onnx
import onnx_ir as ir

from salient_engines.engine import Feeds
from salient_export.exporting.quantizing import planning
from salient_export.exporting.quantizing.calibration import calibrate
from salient_export.exporting.quantizing.layers import find_layers
from salient_export.exporting.quantizing.writing import Writer
from salient_export.exporting.rewriting import finish
from salient_sdk.store.join import Constants, Loader

__all__ = ["quantize"]


def quantize(
    proto: onnx.ModelProto, weights: Mapping[str, Loader], feeds: Iterable[Feeds]
) -> onnx.ModelProto:
    """`proto` takes its `weights` as inputs; `feeds` are the calibration images."""
    model, constants = ir.from_proto(proto), Constants(proto, weights)
    layers = find_layers(model.graph, constants)
    integer = planning.integer_nodes(model.graph, constants, layers)
    axes = {layer.input.name: layer.channel_axis for layer in layers}
    for result, node in integer.items():
        axes |= {value.name: 1 for value in (result, *planning.feature_inputs(node))}
    statistics = calibrate(proto, weights, axes, feeds)

    writer = Writer(model.graph, statistics)
    convs = {layer.node: layer for layer in layers}
    for result, node in integer.items():
        if node in convs:
            writer.conv(convs[node], result)
        else:
            writer.glue(node, result)
    for layer in layers:
        if planning.is_integer_linear(layer, statistics[layer.input.name]):
            writer.linear(layer)
    return finish(model)
